find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(planted planted.cpp)
target_link_libraries(planted PRIVATE filch::filch)
# So that a trace of it, if saved, names no folder outside the project.
target_compile_options(planted PRIVATE -g1 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
filch_strict(planted)

set(suites analysis_test.Prediction analysis_test.Diagnosis compare_test.Compared
  reading_test.Reading recorded_test.Saved recorded_test.Live)

# A sanitizer changes what the planted programs cost, and then there is no `filch run` either.
if(TARGET filch_preload AND FILCH_BACKTRACE)
  enable_language(C)
  function(filch_add_planted name source)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE -g)
    target_link_libraries(${name} PRIVATE ${ARGN})
  endfunction()

  filch_add_planted(planted_c planted_c.c filch::filch)
  list(APPEND suites compare_test.Swept interfaces_test.C locks_test.Watched locks_test.Unwatched
    long_test.Summed long_test.Endings)
  if(TARGET filch::pstl)
    filch_add_planted(planted_std planted_std.cpp filch::pstl)
    list(APPEND suites interfaces_test.Standard)
  endif()
  foreach(name planted_openmp locked_malloc awkward)
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
      filch_add_planted(${name} ${name}.c -fopenmp ${CMAKE_DL_LIBS})
    else()
      add_library(${name} OBJECT EXCLUDE_FROM_ALL ${name}.c)  # for clang-tidy
    endif()
    target_compile_options(${name} PRIVATE -fopenmp)
  endforeach()
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_library(awkward_plugin MODULE awkward.c)
    target_compile_options(awkward_plugin PRIVATE -fopenmp -DPLUG_IN)
    target_link_libraries(awkward_plugin PRIVATE -fopenmp)
    list(APPEND suites interfaces_test.OpenMP long_test.Awkward)
  endif()
endif()

set(environment
  FILCH_PROGRAM=$<TARGET_FILE:filch_cli>
  FILCH_PLANTED=$<TARGET_FILE:planted>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tests/tools)
foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} LAST_EXT)
  add_test(NAME Report${name} COMMAND Python3::Interpreter -B -m unittest ${suite})
  set_tests_properties(Report${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endforeach()
