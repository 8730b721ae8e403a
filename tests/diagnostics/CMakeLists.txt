# What the compiler says about wrong calls.
if(MSVC)
  return()
endif()

# The build's own flags come first, since they may choose the standard library.
function(filch_add_diagnostics_test name source kind flags)
  get_target_property(options filch INTERFACE_COMPILE_OPTIONS)
  string(REGEX MATCH "-fexperimental-library" target_flags "${options}")
  if(CMAKE_OSX_SYSROOT)
    string(APPEND target_flags " -isysroot \"${CMAKE_OSX_SYSROOT}\"")
  endif()
  add_test(NAME ${name}
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" -DKIND=${kind}
      "-DFLAGS=${CMAKE_CXX_FLAGS} ${target_flags} -std=c++20 -fdiagnostics-color=never ${flags}"
      "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source}"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/refused_calls.cmake")
  set_tests_properties(${name} PROPERTIES TIMEOUT 180)
endfunction()

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  set(every_error -ferror-limit=0)
endif()
set(headers "\"${PROJECT_SOURCE_DIR}/include\"")
filch_add_diagnostics_test(Refusals.CallsThatWouldGoWrongDoNotCompile refused_calls.cpp error
  "-fsyntax-only -w ${every_error} -I ${headers}")
filch_add_diagnostics_test(Refusals.AWrongTaskGetsOneSentence refused_tasks.cpp error
  "-fsyntax-only -w ${every_error} -I ${headers}")
filch_add_diagnostics_test(Warnings.ShowEvenFromSystemHeaders warned_calls.cpp warning
  "-fsyntax-only -Wno-error -isystem ${headers}")
filch_add_diagnostics_test(Warnings.NoneComeFromAnOptimizedScan quiet_calls.cpp warning
  "-c -o quiet_calls.o -O2 -Wall -Wextra -I ${headers}")
