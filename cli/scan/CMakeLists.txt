include(engine.cmake)
target_sources(filch_cli PRIVATE command.cpp output.cpp)
target_link_libraries(filch_cli PRIVATE filch_scan)
