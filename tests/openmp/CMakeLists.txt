if(NOT TARGET filch::openmp)
  return()
endif()

# ---- Constructs, in a program that links the runtime.

set(sources regions_test.cpp tasks_test.cpp)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(FILCH_PRECOMPILE OFF)  # that header was made without -fopenmp
  filch_add_test(openmp_test SOURCES ${sources} LIBRARIES filch::openmp filch_test_support)
elseif(CMAKE_CXX_FLAGS MATCHES "-fsanitize=([a-z,]+)")
  # Only GCC emits calls to this runtime. Clang's sanitizers serve its instrumentation too.
  foreach(source IN LISTS sources)
    add_custom_command(OUTPUT ${source}.o DEPENDS ${source} DEPFILE ${source}.d
      COMMAND ${PROJECT_SOURCE_DIR}/tools/cached g++ -std=c++20 -O1 -g1 -fopenmp -Wno-tsan
        ${CMAKE_MATCH_0} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/tests
        -MD -MF ${source}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${source}.o)
  endforeach()
  list(TRANSFORM sources APPEND .o)
  filch_add_test(openmp_test SOURCES ${sources} LIBRARIES filch::openmp filch_test_support)
else()
  enable_language(C)
  add_library(openmp_test OBJECT EXCLUDE_FROM_ALL ${sources} probe.c)  # for clang-tidy
  target_link_libraries(openmp_test PRIVATE filch::openmp filch_test_support GTest::gtest)
endif()

# ---- `filch run`, on programs that know nothing of filch.

if(TARGET filch_preload AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(suite Command Process Variables)
    filch_add_program_test(Run.${suite} run_test.${suite})
  endforeach()
endif()
