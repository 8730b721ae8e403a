find_package(Threads REQUIRED)

# A DLL cannot export the thread-local that `join` reads.
if(WIN32)
  set(BUILD_SHARED_LIBS OFF)
endif()

add_library(filch
  common/fail.cpp
  loops/for_each_thread.cpp
  loops/loop.cpp
  loops/loop_blocks.cpp
  loops/loop_team.cpp
  loops/tiling.cpp
  memory/storage.cpp
  queues/fork_stack.cpp
  queues/task_queue.cpp
  scheduler/bounded.cpp
  scheduler/context.cpp
  scheduler/copies.cpp
  scheduler/dispatch.cpp
  scheduler/hosted.cpp
  scheduler/idleness.cpp
  scheduler/peer_wait.cpp
  scheduler/pool.cpp
  scheduler/priority.cpp
  scheduler/process.cpp
  scheduler/scheduler.cpp
  scheduler/search.cpp
  scheduler/serve.cpp
  scheduler/wait.cpp
  sleep/coordinator.cpp
  sleep/event_count.cpp
  sleep/work_board.cpp
  tasks/blocking.cpp
  tasks/join.cpp
  tasks/task_group.cpp
  teams/barrier.cpp
  teams/team.cpp
  topology/cpu_choice.cpp
  topology/layout.cpp
  topology/sizing.cpp)
add_library(filch::filch ALIAS filch)
include(platform/sources.cmake)
include(futures/sources.cmake)
include(trace/sources.cmake)
include(flow/sources.cmake)
include(c/sources.cmake)
include(copies.cmake)

filch_strict(filch)
include(../cmake/linking.cmake)
target_include_directories(filch
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
target_link_libraries(filch PUBLIC Threads::Threads)

# Before version 20, libc++ keeps std::stop_token behind a flag, which filch's users need too.
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles([[
    #include <version>
    static_assert(_LIBCPP_VERSION < 200000, "");
    int main() {}
  ]] FILCH_HAS_OLD_LIBCXX)
  if(FILCH_HAS_OLD_LIBCXX)
    target_compile_options(filch PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fexperimental-library>)
  endif()
endif()

# One translation unit lets the compiler inline across the core's small files, and builds faster.
# Position-independent code lets a plug-in link the static library.
set_target_properties(filch PROPERTIES
  UNITY_BUILD ${FILCH_UNITY_BUILD}
  UNITY_BUILD_BATCH_SIZE 0
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # One "unique" symbol from the standard library would keep a plug-in from ever unloading.
  target_compile_options(filch PRIVATE
    -fno-semantic-interposition $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endif()
# GCC's budget for inlining is a share of the unit, and this one would spend it before the hot paths.
target_compile_options(filch PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=inline-unit-growth=200>)
