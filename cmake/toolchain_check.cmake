# Names a compiler or a standard library that is too old, before it gives pages of errors.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

function(filch_check_toolchain)
  set(oldest_GNU 11)
  set(oldest_Clang 14)
  set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  if(oldest AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
    message(WARNING "filch needs GCC 11, Clang 14 or later, and ${CMAKE_CXX_COMPILER} is version "
      "${CMAKE_CXX_COMPILER_VERSION}. Choose another with -DCMAKE_CXX_COMPILER.")
  endif()

  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  check_cxx_source_compiles([[
    #include <cstddef>
    static_assert(_LIBCPP_VERSION < 180000, "");
  ]] FILCH_LIBCXX_IS_TOO_OLD)
  cmake_pop_check_state()
  if(FILCH_LIBCXX_IS_TOO_OLD)
    unset(FILCH_LIBCXX_IS_TOO_OLD CACHE)  # The next run may have other flags.
    message(FATAL_ERROR "filch needs libc++ 18 or later, for std::stop_token. Use a newer libc++ "
      "(on macOS, a newer Xcode), or use libstdc++ with -stdlib=libstdc++.")
  endif()
endfunction()

filch_check_toolchain()
