# filch inside other people's programs.
add_library(host_macros OBJECT macros.cpp)
target_link_libraries(host_macros PRIVATE filch::filch)
filch_strict(host_macros)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# Without inlining, so that the linker could mistake these programs' functions for the library's.
foreach(mode _GLIBCXX_DEBUG=1 _GLIBCXX_USE_CXX11_ABI=0)
  string(REGEX REPLACE "=.*" "" name ${mode})
  add_executable(layouts${name} layouts.cpp)
  target_link_libraries(layouts${name} PRIVATE filch::filch)
  target_compile_definitions(layouts${name} PRIVATE ${mode})
  target_compile_options(layouts${name} PRIVATE -O0)
  filch_strict(layouts${name})
  add_test(NAME Layouts.With${name} COMMAND layouts${name})
  set_tests_properties(Layouts.With${name} PROPERTIES TIMEOUT 180)
endforeach()

add_executable(guest guest.cpp)
target_link_libraries(guest PRIVATE filch::filch)
filch_strict(guest)

add_library(guest_plugin MODULE plugin.cpp)
target_link_libraries(guest_plugin PRIVATE filch::filch)
filch_strict(guest_plugin)
# The loader never unloads a module that exports one of GCC's unique symbols.
target_compile_options(guest_plugin PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_link_options(guest_plugin PRIVATE LINKER:--exclude-libs,ALL)

filch_add_test(host_test
  SOURCES copies_test.cpp thread_cancellation_test.cpp workers_test.cpp
  LIBRARIES filch_test_support ${CMAKE_DL_LIBS}
  LABEL process)
target_compile_definitions(host_test PRIVATE
  FILCH_TEST_GUEST="$<TARGET_FILE:guest>" FILCH_TEST_PLUGIN="$<TARGET_FILE:guest_plugin>")
add_dependencies(host_test guest guest_plugin)
