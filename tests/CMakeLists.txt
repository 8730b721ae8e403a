find_package(GTest REQUIRED)
include(GoogleTest)
include(precompiled.cmake)

# Some tests use filch's headers without its target, which would have given them this flag.
if(FILCH_HAS_OLD_LIBCXX)
  string(APPEND CMAKE_CXX_FLAGS " -fexperimental-library")
endif()

# A GoogleTest program. Each of its tests runs in a process of its own, with a timeout.
function(filch_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE filch::filch GTest::gtest_main ${arg_LIBRARIES})
  filch_strict(${name})
  filch_use_precompiled(${name})
  if(arg_LABEL)
    set(label LABELS ${arg_LABEL})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 180 ${label})
endfunction()

# A unittest module that runs the built program. Like every test it runs in the build tree, so that
# a stray file never lands among the sources.
function(filch_add_program_test name module)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module})
  string(JOIN : python_path ${CMAKE_CURRENT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/tests/tools ${PROJECT_SOURCE_DIR}/tests/report)
  set(environment
    FILCH_PROGRAM=$<TARGET_FILE:filch_cli>
    PYTHONPATH=${python_path})
  set_tests_properties(${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endfunction()

add_subdirectory(support)
add_subdirectory(library)
add_subdirectory(composition)
add_subdirectory(algorithms)
add_subdirectory(diagnostics)
add_subdirectory(host)
add_subdirectory(trace)
add_subdirectory(placement)
add_subdirectory(c)
add_subdirectory(mpi)
add_subdirectory(scan)
add_subdirectory(platforms)
add_subdirectory(docs)
add_subdirectory(layers)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(debugger)
  add_subdirectory(openmp)
  add_subdirectory(process)
  add_subdirectory(pstl)
  add_subdirectory(soak)
endif()

if(FILCH_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(report)
  add_subdirectory(tools)
endif()

if(FILCH_BUILD_MODELS)
  add_subdirectory(model)
  add_subdirectory(sharing)
  add_subdirectory(simulator)
endif()
