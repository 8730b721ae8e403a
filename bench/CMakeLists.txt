# The contenders, one executable each. run.py fetches the peers and says where they are; a peer
# that is not found gets no target. Every contender is compiled with the same flags.
cmake_minimum_required(VERSION 3.20)
project(filch_bench LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(FILCH_BUILD_CLI OFF)
set(FILCH_BUILD_TESTS OFF)
add_subdirectory(.. filch EXCLUDE_FROM_ALL)

set(BENCH_CONDA_PREFIX "" CACHE PATH "A conda environment with oneTBB and Taskflow")
set(BENCH_FORK_UNION_INCLUDE "" CACHE PATH "The folder that holds forkunion.hpp")
set(BENCH_RUST_LIBRARIES "" CACHE STRING "The static libraries built from rust/peers")

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wconversion)
include_directories(${PROJECT_SOURCE_DIR})
link_libraries(Threads::Threads)

# Aligned, so that where the linker puts a kernel does not change its speed.
add_library(kernels STATIC workloads/kernels.cpp)
target_compile_options(kernels PRIVATE -falign-functions=64 -falign-loops=32)

add_library(driver STATIC driver/driver.cpp)
target_link_libraries(driver PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(bench-probe driver/probe.cpp)
target_link_libraries(bench-probe PRIVATE kernels nlohmann_json::nlohmann_json)
set_target_properties(bench-probe PROPERTIES OUTPUT_NAME probe)

add_executable(plain-fib driver/plain_fib.cpp)
target_link_libraries(plain-fib PRIVATE filch::filch)

# Here for the linter. pstl/compare.py builds it for each scheduler.
add_executable(pstl-algorithms EXCLUDE_FROM_ALL pstl/algorithms.cpp)
target_link_libraries(pstl-algorithms PRIVATE filch::pstl)

function(contender name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" VERSION "LINK;DEFINE;INCLUDE")
  add_executable(bench-${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(bench-${name} PRIVATE ${arg_LINK} driver kernels)
  target_compile_definitions(bench-${name} PRIVATE ${arg_DEFINE})
  target_include_directories(bench-${name} SYSTEM PRIVATE ${arg_INCLUDE})
  set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
  string(JSON found SET "${found}" ${name} "\"${arg_VERSION}\"")
  set(found "${found}" PARENT_SCOPE)
endfunction()
set(found "{}")

contender(filch peers/filch.cpp LINK filch::filch)
contender(serial peers/serial.cpp)
contender(plain-call peers/plain_call.cpp)

contender(thread-per-row baselines/fresh_threads.cpp DEFINE BENCH_THREAD_PER_ROW=true)
contender(fresh-bands baselines/fresh_threads.cpp DEFINE BENCH_THREAD_PER_ROW=false)
add_library(plain_pool OBJECT baselines/pool.cpp)
contender(one-queue baselines/one_queue.cpp LINK plain_pool DEFINE BENCH_BATCH=1)
contender(one-queue-batched baselines/one_queue.cpp LINK plain_pool DEFINE BENCH_BATCH=16)
contender(dealt-in-turn baselines/dealt.cpp LINK plain_pool DEFINE BENCH_AT_RANDOM=false)
contender(dealt-at-random baselines/dealt.cpp LINK plain_pool DEFINE BENCH_AT_RANDOM=true)
contender(requesting baselines/requesting.cpp LINK plain_pool)
contender(steal-half baselines/steal_half.cpp LINK plain_pool)

# LLVM's runtime serves the code that GCC emits, but GNU's cannot serve Clang's.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_library(openmp_adapter OBJECT peers/openmp.cpp)
  target_compile_options(openmp_adapter PRIVATE ${OpenMP_CXX_FLAGS})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    contender(gnu-openmp LINK openmp_adapter gomp VERSION ${CMAKE_CXX_COMPILER_VERSION})
  endif()
  find_library(BENCH_LLVM_OPENMP omp HINTS /usr/lib/llvm-19/lib)
  if(BENCH_LLVM_OPENMP)
    string(REGEX MATCH "llvm-[0-9]+" llvm_version ${BENCH_LLVM_OPENMP})
    contender(llvm-openmp LINK openmp_adapter ${BENCH_LLVM_OPENMP} VERSION ${llvm_version})
  endif()
endif()

# Search again each time, so that a newer oneTBB from conda replaces the system's.
unset(TBB_DIR CACHE)
find_package(TBB 2021 QUIET CONFIG HINTS ${BENCH_CONDA_PREFIX})
if(TBB_FOUND)
  contender(tbb peers/tbb.cpp LINK TBB::tbb DEFINE BENCH_LIGHTWEIGHT=false VERSION ${TBB_VERSION})
  contender(tbb-lightweight peers/tbb.cpp LINK TBB::tbb DEFINE BENCH_LIGHTWEIGHT=true)
  # conda's build needs conda's newer C++ runtime, which it finds when it is loaded.
  target_link_options(TBB::tbb INTERFACE LINKER:--allow-shlib-undefined)
endif()

find_package(Taskflow 4 QUIET CONFIG HINTS ${BENCH_CONDA_PREFIX})
if(Taskflow_FOUND)
  contender(taskflow peers/taskflow.cpp LINK Taskflow::Taskflow VERSION ${Taskflow_VERSION})
endif()

if(EXISTS "${BENCH_FORK_UNION_INCLUDE}/forkunion.hpp")
  contender(fork-union peers/fork_union.cpp
    INCLUDE ${BENCH_FORK_UNION_INCLUDE} DEFINE BENCH_WAITER=standard_yield_t)
  contender(fork-union-pause peers/fork_union.cpp
    INCLUDE ${BENCH_FORK_UNION_INCLUDE} DEFINE BENCH_WAITER=preferred_yield_t)
endif()

add_library(rust_adapter OBJECT peers/rust.cpp)
foreach(library IN LISTS BENCH_RUST_LIBRARIES)
  string(REGEX REPLACE ".*/lib(.*)\\.a" "\\1" name ${library})
  string(REPLACE "_" "-" name ${name})
  contender(${name} LINK rust_adapter ${library} ${CMAKE_DL_LIBS})
endforeach()

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(JOIN " " compiler ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}
  ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}})
file(WRITE ${PROJECT_BINARY_DIR}/found.json
  "{\"compiler\": \"${compiler}\", \"contenders\": ${found}}\n")
