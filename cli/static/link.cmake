# Links Highway and libpng. Loading shared libraries takes several times as long as `filch scan`
# needs for a small tree, so the program is static wherever that works.
option(FILCH_STATIC_CLI "Link the filch program statically, where that works" ON)

if(FILCH_STATIC_CLI AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64"
   AND hwy_VERSION VERSION_LESS 1.3  # Later ones may need more than stand_ins.cpp has.
   AND NOT (BUILD_SHARED_LIBS OR FILCH_HWLOC OR FILCH_TRACY OR CMAKE_CXX_FLAGS MATCHES "-fsanitize"))
  include(CheckCXXSourceRuns)
  include(CMakePushCheckState)
  set(static_png -l:libpng.a -l:libz.a)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_INCLUDES ${PNG_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
  set(CMAKE_REQUIRED_LIBRARIES ${static_png})
  # Before version 2.34, a static glibc has only parts of its thread library.
  check_cxx_source_runs([[
    #include <png.h>
    #include <thread>
    static_assert(__GLIBC_PREREQ(2, 34), "");
    int main() {
      std::thread([] {}).join();
      return png_create_write_struct(PNG_LIBPNG_VER_STRING, 0, 0, 0) == 0;
    }
  ]] FILCH_LINKS_STATICALLY)
  cmake_pop_check_state()
endif()

if(static_png AND FILCH_LINKS_STATICALLY)
  foreach(target filch_cli filch_cli_core)
    target_include_directories(${target} SYSTEM PRIVATE
      ${PNG_INCLUDE_DIRS} $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
  endforeach()
  target_link_libraries(filch_cli_core PRIVATE ${static_png})
  target_sources(filch_cli PRIVATE static/stand_ins.cpp)
  target_link_options(filch_cli PRIVATE
    -static-pie LINKER:--wrap=dlopen LINKER:--defsym=__wrap_dlopen=filch_cli_no_dlopen)
else()
  target_link_libraries(filch_cli_core PRIVATE hwy::hwy PNG::PNG)
endif()
