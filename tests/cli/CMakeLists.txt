# Imported targets are visible only below the directory that found them.
find_package(hwy 1.0 CONFIG QUIET)
find_package(PNG REQUIRED)

filch_add_test(cli_test
  SOURCES common_test.cpp program_test.cpp
  LIBRARIES filch_mandelbrot PNG::PNG)
target_compile_definitions(cli_test PRIVATE FILCH_PROGRAM="$<TARGET_FILE:filch_cli>")
add_dependencies(cli_test filch_cli)
if(hwy_FOUND)
  target_sources(cli_test PRIVATE mandelbrot_test.cpp)
  target_link_libraries(cli_test PRIVATE hwy::hwy)
endif()
