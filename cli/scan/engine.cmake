# The scan without its command line. It needs only filch, so it builds wherever filch does.
set(scan_sources exclusions.cpp node.cpp roots.cpp scan.cpp tally.cpp trail.cpp walk.cpp)
if(WIN32)
  list(APPEND scan_sources directory_windows.cpp)
else()
  list(APPEND scan_sources directory_posix.cpp)
endif()
list(TRANSFORM scan_sources PREPEND "${CMAKE_CURRENT_LIST_DIR}/")

add_library(filch_scan STATIC ${scan_sources})
target_include_directories(filch_scan PUBLIC "${CMAKE_CURRENT_LIST_DIR}/..")
target_link_libraries(filch_scan PUBLIC filch::filch PRIVATE $<$<BOOL:${WIN32}>:shlwapi>)
target_compile_definitions(filch_scan PRIVATE _FILE_OFFSET_BITS=64)
set_target_properties(filch_scan PROPERTIES UNITY_BUILD ${FILCH_UNITY_BUILD})
set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/directory_windows.cpp"
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
filch_strict(filch_scan)
