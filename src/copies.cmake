# Copies of the library in one process share their state only if they were built from the same
# sources: see scheduler/copies.cpp.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(GLOB_RECURSE filch_own_files
    "${PROJECT_SOURCE_DIR}/include/*.hpp" "${PROJECT_SOURCE_DIR}/src/*.[ch]pp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${filch_own_files})
  set(filch_digest "")
  foreach(file IN LISTS filch_own_files)
    file(SHA1 "${file}" filch_file_digest)
    string(SHA1 filch_digest "${filch_digest}${filch_file_digest}")
  endforeach()
  # In a header, so that a change compiles only the file that reads it.
  file(CONFIGURE OUTPUT generated/filch_sources_digest.h
    CONTENT "#define FILCH_SOURCES_DIGEST \"${filch_digest}\"\n")
  target_include_directories(filch PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
  target_compile_definitions(filch PRIVATE FILCH_SHARES_STATE)
endif()
