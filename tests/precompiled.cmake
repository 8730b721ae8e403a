# One precompiled header for the tests. It holds nothing of filch, so no change to filch voids it.
# It would hide a missing #include, so `make lint` reads the tests without it.
if(FILCH_PRECOMPILE)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(filch_precompiled OBJECT "${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp")
  target_link_libraries(filch_precompiled PRIVATE GTest::gtest)
  filch_strict(filch_precompiled)
  target_precompile_headers(filch_precompiled PRIVATE
    <algorithm> <array> <atomic> <barrier> <chrono> <cmath> <condition_variable> <coroutine> <deque>
    <filesystem> <fstream> <functional> <future> <latch> <list> <map> <memory> <mutex> <numeric>
    <optional> <random> <ranges> <set> <span> <stop_token> <string> <thread> <vector>
    <gtest/gtest.h>)
  # A header from the cache may be older than the files that it was made from.
  target_compile_options(filch_precompiled PRIVATE
    "$<$<CXX_COMPILER_ID:Clang,AppleClang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# The target must have the same code-generation flags as filch_precompiled.
function(filch_use_precompiled target)
  if(FILCH_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM filch_precompiled)
    # Or ccache would not see which header GCC loads.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endif()
endfunction()
