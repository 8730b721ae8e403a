add_library(filch_report STATIC
  advice.cpp
  analyse.cpp
  caveats.cpp
  compare.cpp
  diagnose.cpp
  holds.cpp
  json_records.cpp
  json_report.cpp
  losses.cpp
  read_trace.cpp
  replay.cpp
  text_report.cpp
  timeline.cpp
  trace_builder.cpp
  wording.cpp
  work_graph.cpp)
target_link_libraries(filch_report PUBLIC filch_cli_core PRIVATE nlohmann_json::nlohmann_json)
filch_strict(filch_report)
add_subdirectory(html)

target_sources(filch_cli PRIVATE command.cpp)
target_link_libraries(filch_cli PRIVATE filch_report)
