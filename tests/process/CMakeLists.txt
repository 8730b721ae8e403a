# These need a real Linux process. Under an emulator, leave them out with `ctest -LE process`.
filch_add_test(process_test
  SOURCES bounded_process_test.cpp lifetime_test.cpp resource_test.cpp spent_test.cpp
          system_test.cpp thread_traits_test.cpp
  LIBRARIES filch_test_faults
  LABEL process)
target_include_directories(process_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
if(BUILD_SHARED_LIBS)  # which hides them
  target_sources(process_test PRIVATE
    ${PROJECT_SOURCE_DIR}/src/platform/cgroup.cpp
    ${PROJECT_SOURCE_DIR}/src/platform/sandbox.cpp
    ${PROJECT_SOURCE_DIR}/src/platform/thread_traits.cpp)
endif()

# It calls functions that a shared library hides.
if(NOT BUILD_SHARED_LIBS)
  filch_add_test(storage_test SOURCES learning_test.cpp storage_test.cpp LIBRARIES filch_test_faults LABEL process)
  target_include_directories(storage_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()

add_library(test_plugin MODULE plugin.cpp)
target_link_libraries(test_plugin PRIVATE filch::filch)
filch_strict(test_plugin)
# The loader never unloads a module that exports one of GCC's unique symbols.
target_compile_options(test_plugin PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_link_options(test_plugin PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(process_test PRIVATE FILCH_TEST_PLUGIN="$<TARGET_FILE:test_plugin>")
add_dependencies(process_test test_plugin)

add_executable(planted_race planted_race.cpp)
target_link_libraries(planted_race PRIVATE filch::filch)
filch_strict(planted_race)

# Passes if the command prints `pattern`, whatever its exit status.
function(filch_expect_output name pattern)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${pattern}" LABELS process TIMEOUT 180)
endfunction()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # The shell turns an abort, which TSAN_OPTIONS may ask for, into an exit status.
  filch_expect_output(Sanitizer.APlantedRaceIsReported "ThreadSanitizer: data race"
    sh -c "\"$0\" || true" $<TARGET_FILE:planted_race>)
else()
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
  check_cxx_source_compiles("int main() {}" FILCH_HAS_THREAD_SANITIZER)
  if(FILCH_HAS_THREAD_SANITIZER)
    separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
    filch_expect_output(Sanitizer.AnUnsanitizedLibraryIsRefusedAtLinkTime
      "undefined [^\n]*rebuild_filch_with_fsanitize_thread"
      ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fsanitize=thread -fdata-sections -Wl,--gc-sections
      -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/planted_race.cpp
      $<TARGET_FILE:filch> -o mismatched)
  endif()
endif()
