# Gives the target `filch` its back end, and names that in the property FILCH_BACK_END.
include(CheckCXXSourceCompiles)

option(FILCH_PORTABLE "Use the portable back end in place of the system's own" OFF)

if(APPLE)
  check_cxx_source_compiles([[
    #pragma clang diagnostic error "-Wunguarded-availability-new"
    #include <os/os_sync_wait_on_address.h>
    int main() { return os_sync_wake_by_address_all(0, 4, OS_SYNC_WAKE_BY_ADDRESS_NONE); }
  ]] FILCH_HAS_OS_SYNC)
endif()

# MinGW's POSIX threads can deadlock when one of them ends at the same time as a native thread.
if(MINGW)
  check_cxx_source_compiles([[
    #include <mutex>
    int main() { return __WINPTHREADS_VERSION_MAJOR; }
  ]] FILCH_HAS_WINPTHREADS)
endif()

if(FILCH_PORTABLE)
  set(filch_back_end portable)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(filch_back_end linux)
elseif(WIN32)
  set(filch_back_end windows)
elseif(FILCH_HAS_OS_SYNC)
  set(filch_back_end macos)
else()
  set(filch_back_end portable)
endif()
set_target_properties(filch PROPERTIES FILCH_BACK_END ${filch_back_end})

target_sources(filch PRIVATE
  platform/processor.cpp platform/sandbox.cpp platform/stack.cpp platform/thread_cancellation.cpp
  platform/thread_traits.cpp platform/topology.cpp
  platform/${filch_back_end}.cpp)
if(WIN32)
  target_sources(filch PRIVATE platform/win32.cpp)
  target_compile_definitions(filch PRIVATE _CRT_SECURE_NO_WARNINGS)  # for std::getenv
else()
  target_sources(filch PRIVATE platform/posix.cpp)
  target_link_libraries(filch PRIVATE ${CMAKE_DL_LIBS})
endif()
if(WIN32 AND NOT FILCH_HAS_WINPTHREADS)
  target_sources(filch PRIVATE platform/win32_threads.cpp)
else()
  target_sources(filch PRIVATE platform/posix_threads.cpp)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_sources(filch PRIVATE platform/cgroup.cpp platform/modules.cpp)
endif()

if(filch_back_end STREQUAL "linux")
  target_sources(filch PRIVATE platform/affinity.cpp)
elseif(filch_back_end STREQUAL "windows")
  target_link_libraries(filch PRIVATE synchronization)
elseif(filch_back_end STREQUAL "portable")
  target_compile_definitions(filch PRIVATE FILCH_PORTABLE)
endif()

if(FILCH_HWLOC)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(filch_hwloc IMPORTED_TARGET hwloc>=2.4)
  if(NOT filch_hwloc_FOUND)
    message(FATAL_ERROR "FILCH_HWLOC needs hwloc 2.4 or later (in Debian, libhwloc-dev)")
  endif()
  target_link_libraries(filch PRIVATE PkgConfig::filch_hwloc)
  target_compile_definitions(filch PRIVATE FILCH_HWLOC)
endif()

# The macros of <windows.h> must not reach the rest of the library.
if(WIN32)
  set_source_files_properties(
    platform/topology.cpp platform/win32.cpp platform/win32_threads.cpp platform/windows.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/symbols.cmake)
