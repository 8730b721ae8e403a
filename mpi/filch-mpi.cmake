set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's old C++ bindings")
find_dependency(MPI 3.0 COMPONENTS CXX)
include("${CMAKE_CURRENT_LIST_DIR}/filch-mpi-targets.cmake")
