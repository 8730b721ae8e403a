# Compiles and runs every C++ block of the README and the docs.
set(patterns README.md CONTRIBUTING.md docs/*.md docs/*/*.md examples/*.md)
list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB pages CONFIGURE_DEPENDS ${patterns})
add_custom_command(OUTPUT snippets.cpp
  COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" -P "${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake"
  DEPENDS ${pages} extract.cmake
  VERBATIM)
filch_add_test(docs_test SOURCES "${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp")

if(NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
if(Python3_FOUND)
  add_test(NAME Docs.LinksResolveAndEveryBlockIsBuilt
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py")
  set_tests_properties(Docs.LinksResolveAndEveryBlockIsBuilt PROPERTIES TIMEOUT 180)
endif()
