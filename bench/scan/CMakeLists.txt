# The filch program, and its scan on three schedulers behind one bare `main`.
cmake_minimum_required(VERSION 3.20)
project(filch_scan_bench LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(FILCH_BUILD_CLI ON)
set(FILCH_BUILD_TESTS OFF)
add_subdirectory(../.. filch EXCLUDE_FROM_ALL)

add_library(scan_main OBJECT main.cpp)
add_library(scan_on_queues OBJECT on_queues.cpp)
add_executable(on-filch on_filch.cpp)
add_executable(on-one-queue ../baselines/one_queue.cpp $<TARGET_OBJECTS:scan_on_queues>)
add_executable(on-mutex-deques ../baselines/steal_half.cpp $<TARGET_OBJECTS:scan_on_queues>)
target_compile_definitions(on-one-queue PRIVATE BENCH_BATCH=1)

foreach(target scan_main scan_on_queues on-filch on-one-queue on-mutex-deques)
  target_include_directories(${target} PRIVATE ..)
  target_link_libraries(${target} PRIVATE filch_scan)
  if(target MATCHES "^on-")
    target_link_libraries(${target} PRIVATE scan_main)
    add_dependencies(${target} filch_cli)
  endif()
endforeach()
