target_sources(filch PRIVATE
  platform/usage.cpp
  trace/buffer.cpp
  trace/hooks.cpp
  trace/json.cpp
  trace/locate.cpp
  trace/lock_book.cpp
  trace/mutex.cpp
  trace/profile.cpp
  trace/recorder.cpp
  trace/recorder_joins.cpp
  trace/recorder_loops.cpp
  trace/recording.cpp
  trace/session.cpp
  trace/sites.cpp
  trace/strands.cpp
  trace/trace_file.cpp
  trace/track.cpp
  trace/whole_run.cpp
  trace/zone.cpp)

option(FILCH_TRACY "Send zones, thread names and locks to the Tracy profiler" OFF)
if(FILCH_TRACY)
  # A project that builds Tracy itself has the target already.
  if(NOT TARGET Tracy::TracyClient)
    find_package(Tracy CONFIG REQUIRED)
  endif()
  get_target_property(filch_tracy_definitions Tracy::TracyClient INTERFACE_COMPILE_DEFINITIONS)
  if("${filch_tracy_definitions} ${CMAKE_CXX_FLAGS}" MATCHES "TRACY_ENABLE")
    set_target_properties(filch PROPERTIES FILCH_SENDS_TO_TRACY ON)
  else()
    message(STATUS "This Tracy is built without TRACY_ENABLE, so filch will send it nothing")
  endif()
  target_sources(filch PRIVATE trace/tracy.cpp)
  target_compile_definitions(filch PRIVATE FILCH_TRACY)
  target_link_libraries(filch PRIVATE Tracy::TracyClient)
  # Tracy's macros must not reach the rest of the library.
  set_source_files_properties(trace/tracy.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
