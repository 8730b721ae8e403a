include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBCXX__ version FILCH_HAS_LIBSTDCXX)
if(NOT FILCH_HAS_LIBSTDCXX)
  return()
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  return()  # it cannot compile libstdc++'s views
endif()

set(FILCH_PRECOMPILE OFF)  # that header was made without our <execution>
filch_add_test(pstl_test SOURCES pstl_test.cpp LIBRARIES filch::pstl filch_test_support)
# With Clang, libstdc++ 12's own `stable_sort` and `inplace_merge` use a deprecated function.
target_compile_options(pstl_test PRIVATE -Wno-deprecated-declarations)
