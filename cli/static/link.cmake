# Loading shared libraries takes several times as long as `filch scan` needs for a small tree, so
# the program is static wherever that works.
option(FILCH_STATIC_CLI "Link the filch program statically, where that works" ON)

if(NOT FILCH_STATIC_CLI OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING
   OR BUILD_SHARED_LIBS OR FILCH_HWLOC OR FILCH_TRACY OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

include(CheckCXXSourceRuns)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
# Before version 2.34, a static glibc has only parts of its thread library.
check_cxx_source_runs([[
  #include <thread>
  static_assert(__GLIBC_PREREQ(2, 34), "");
  int main() { std::thread([] {}).join(); }
]] FILCH_LINKS_STATICALLY)
cmake_pop_check_state()

if(FILCH_LINKS_STATICALLY)
  target_sources(filch_cli PRIVATE static/no_dlopen.cpp)
  target_link_options(filch_cli PRIVATE
    -static-pie LINKER:--wrap=dlopen LINKER:--defsym=__wrap_dlopen=filch_cli_no_dlopen)
endif()
