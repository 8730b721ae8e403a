find_package(Threads REQUIRED)

# A DLL cannot export the thread-local that `join` reads.
if(WIN32)
  set(BUILD_SHARED_LIBS OFF)
endif()

add_library(filch
  core/cpu_choice.cpp
  core/dig.cpp
  core/fail.cpp
  core/fork_stack.cpp
  core/gate.cpp
  core/layout.cpp
  core/pool.cpp
  core/priority.cpp
  core/process.cpp
  core/run.cpp
  core/scheduler.cpp
  core/seat.cpp
  core/serve.cpp
  core/sizing.cpp
  core/sleep.cpp
  core/thief.cpp
  core/threads.cpp
  core/wait.cpp
  memory/storage.cpp
  primitives/blocking.cpp
  primitives/for_each_thread.cpp
  primitives/join.cpp
  primitives/loop.cpp
  primitives/loop_blocks.cpp
  primitives/loop_team.cpp
  primitives/task_group.cpp
  primitives/tiling.cpp)
add_library(filch::filch ALIAS filch)
include(platform/sources.cmake)
include(futures/sources.cmake)
include(trace/sources.cmake)
include(composition/sources.cmake)
include(c/sources.cmake)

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
