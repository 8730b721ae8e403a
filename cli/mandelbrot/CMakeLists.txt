# `filch mandelbrot` reads its flags, and then hands over to the renderer. hand_over.hpp says why.

add_library(filch_mandelbrot STATIC
  arguments.cpp baseline.cpp image_file.cpp ladder.cpp palette.cpp render.cpp run.cpp)
find_package(PNG 1.6 REQUIRED)
target_link_libraries(filch_mandelbrot PUBLIC filch_cli_core PRIVATE PNG::PNG)
filch_strict(filch_mandelbrot)

find_package(hwy 1.0 CONFIG QUIET)
if(hwy_FOUND)
  target_sources(filch_mandelbrot PRIVATE kernel_simd.cpp)
  target_link_libraries(filch_mandelbrot PRIVATE hwy::hwy)
else()
  message(WARNING "Highway 1.0 or later (libhwy-dev) was not found, so `filch mandelbrot` will use "
    "no vector instructions. If you have it outside the system's folders, name its prefix in "
    "CMAKE_PREFIX_PATH.")
  target_sources(filch_mandelbrot PRIVATE kernel_without_highway.cpp)
endif()

add_library(filch_mandelbrot_command STATIC command.cpp)
target_link_libraries(filch_mandelbrot_command PUBLIC filch_cli_core)
filch_strict(filch_mandelbrot_command)

add_executable(filch_renderer main.cpp)
set_target_properties(filch_renderer PROPERTIES OUTPUT_NAME filch-mandelbrot)
target_link_libraries(filch_renderer PRIVATE
  filch_mandelbrot filch_mandelbrot_command filch_cli_program)
filch_strict(filch_renderer)
filch_place_program(filch_renderer "${CMAKE_INSTALL_LIBEXECDIR}/filch")

file(RELATIVE_PATH installed "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}/filch")
target_sources(filch_cli PRIVATE hand_over.cpp)
target_compile_definitions(filch_cli PRIVATE
  FILCH_RENDERER_NAME="$<TARGET_FILE_NAME:filch_renderer>"
  FILCH_RENDERER_INSTALLED="${installed}")
target_link_libraries(filch_cli PRIVATE filch_mandelbrot_command)
add_dependencies(filch_cli filch_renderer)
