find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(hwy 1.0 CONFIG REQUIRED)
find_package(nlohmann_json 3.9 CONFIG REQUIRED)
find_package(PNG 1.6 REQUIRED)

# Everything below the command line, so that the tests can link it.
add_library(filch_cli_core STATIC
  common/exec.cpp
  common/interrupt.cpp
  common/json.cpp
  common/memory_limit.cpp
  common/output_file.cpp
  common/progress_bar.cpp
  common/table.cpp
  common/terminal.cpp
  common/text.cpp
  common/typed.cpp
  mandelbrot/arguments.cpp
  mandelbrot/baseline.cpp
  mandelbrot/image_file.cpp
  mandelbrot/kernel_scalar.cpp
  mandelbrot/kernel_simd.cpp
  mandelbrot/ladder.cpp
  mandelbrot/palette.cpp
  mandelbrot/render.cpp
  mandelbrot/run.cpp)
target_include_directories(filch_cli_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(filch_cli_core PUBLIC filch::filch PRIVATE nlohmann_json::nlohmann_json)
# A fused multiply-add rounds once where the formula rounds twice, which changes counts.
target_compile_options(filch_cli_core PUBLIC -ffp-contract=off)
filch_strict(filch_cli_core)

add_executable(filch_cli main.cpp mandelbrot/command.cpp)
set_target_properties(filch_cli PROPERTIES
  OUTPUT_NAME filch
  INSTALL_RPATH_USE_LINK_PATH ON  # for a Highway or a libpng outside the system's folders
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(filch_cli PRIVATE FILCH_CLI_VERSION="${PROJECT_VERSION}")
target_link_libraries(filch_cli PRIVATE filch_cli_core filch::filch CLI11::CLI11)
filch_strict(filch_cli)
include(static/link.cmake)  # Highway and libpng

add_subdirectory(run)
add_subdirectory(scan)
add_subdirectory(report)
add_subdirectory(sweep)
add_subdirectory(watch)
add_subdirectory(info)

include(GNUInstallDirs)
if(BUILD_SHARED_LIBS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(filch_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()
install(TARGETS filch_cli RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
