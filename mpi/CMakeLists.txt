option(FILCH_MPI "Build filch::mpi, for loops over the ranks of an MPI communicator" OFF)
if(NOT FILCH_MPI)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's old C++ bindings")
find_package(MPI 3.0 REQUIRED COMPONENTS CXX)

add_library(filch_mpi STATIC
  src/channel.cpp src/communicator.cpp src/cores.cpp src/dealer.cpp src/member.cpp)
add_library(filch::mpi ALIAS filch_mpi)
set_target_properties(filch_mpi PROPERTIES
  EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON)
target_include_directories(filch_mpi PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(filch_mpi PUBLIC filch::filch MPI::MPI_CXX)
filch_strict(filch_mpi)

if(filch_is_top_level)
  add_executable(mpi_mandelbrot example/mandelbrot.cpp)
  target_link_libraries(mpi_mandelbrot PRIVATE filch::mpi)
  # A fused multiply-add rounds once where the formula rounds twice, which changes counts.
  target_compile_options(mpi_mandelbrot PRIVATE -ffp-contract=off)
  filch_strict(mpi_mandelbrot)
endif()

if(FILCH_INSTALL)
  install(TARGETS filch_mpi EXPORT filch-mpi-targets)
  install(DIRECTORY include/filch TYPE INCLUDE)
  install(EXPORT filch-mpi-targets NAMESPACE filch:: DESTINATION "${filch_package_dir}")
  install(FILES filch-mpi.cmake DESTINATION "${filch_package_dir}")
endif()
