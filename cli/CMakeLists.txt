find_package(CLI11 2.1 CONFIG QUIET)
find_package(nlohmann_json 3.9 CONFIG QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(FATAL_ERROR "The filch program needs CLI11 2.1 or later (libcli11-dev) and nlohmann/json "
    "3.9 or later (nlohmann-json3-dev). CMake saw CLI11 '${CLI11_CONSIDERED_VERSIONS}' and "
    "nlohmann/json '${nlohmann_json_CONSIDERED_VERSIONS}'. For the library alone, configure with "
    "-DFILCH_BUILD_CLI=OFF.")
endif()

# Builds a program at the top of the build tree, and installs it in FOLDER.
function(filch_place_program target folder)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON  # for a library outside the system's folders
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  filch_set_rpath(${target} "${folder}")
  install(TARGETS ${target} RUNTIME DESTINATION "${folder}")
endfunction()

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
  mandelbrot/kernel_scalar.cpp)
target_include_directories(filch_cli_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(filch_cli_core PUBLIC filch::filch PRIVATE nlohmann_json::nlohmann_json)
# A fused multiply-add rounds once where the formula rounds twice, which changes counts.
target_compile_options(filch_cli_core PUBLIC -ffp-contract=off)
filch_strict(filch_cli_core)

add_library(filch_cli_program STATIC common/program.cpp)
target_compile_definitions(filch_cli_program PRIVATE FILCH_CLI_VERSION="${PROJECT_VERSION}")
target_link_libraries(filch_cli_program PUBLIC filch_cli_core PRIVATE CLI11::CLI11)
filch_strict(filch_cli_program)

add_executable(filch_cli main.cpp)
set_target_properties(filch_cli PROPERTIES OUTPUT_NAME filch)
target_link_libraries(filch_cli PRIVATE filch_cli_program)
filch_strict(filch_cli)
filch_place_program(filch_cli "${CMAKE_INSTALL_BINDIR}")
include(static/link.cmake)

add_subdirectory(mandelbrot)
add_subdirectory(run)
add_subdirectory(scan)
add_subdirectory(report)
add_subdirectory(sweep)
add_subdirectory(watch)
add_subdirectory(info)
