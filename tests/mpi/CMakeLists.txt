if(NOT FILCH_MPI)
  return()
endif()
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(mpi_test mpi_test.cpp)
target_include_directories(mpi_test PRIVATE "${PROJECT_SOURCE_DIR}/mpi/src")
target_link_libraries(mpi_test PRIVATE filch::mpi GTest::gtest)
filch_strict(mpi_test)
if(TARGET filch_test_faults)
  target_link_libraries(mpi_test PRIVATE filch_test_faults)
  target_compile_definitions(mpi_test PRIVATE FILCH_TEST_FAULTS)
endif()

# Shared memory and loopback only, and more ranks than cores: for MPICH, Open MPI and its
# launcher from version 5.
set(one_host
  HYDRA_LAUNCHER=fork HYDRA_IFACE=lo UCX_TLS=self,posix FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  PRTE_MCA_prte_if_include=lo PRTE_MCA_hwloc_default_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

function(add_mpi_test name)
  add_test(NAME Mpi.${name} COMMAND ${ARGN})
  set_tests_properties(Mpi.${name} PROPERTIES TIMEOUT 180 LABELS mpi ENVIRONMENT "${one_host}")
endfunction()

foreach(ranks 1 2 4)
  set(launch "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
  add_mpi_test(LoopsOn${ranks} ${launch} $<TARGET_FILE:mpi_test> --gtest_brief=1)
  if(FILCH_BUILD_CLI)
    add_mpi_test(SameImageOn${ranks} "${CMAKE_CURRENT_SOURCE_DIR}/same_image"
      $<TARGET_FILE:filch_cli> ${launch} $<TARGET_FILE:mpi_mandelbrot>)
  endif()
endforeach()

if(FILCH_INSTALL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_mpi_test(InstalledComponentRunsTheManual "${CMAKE_CURRENT_SOURCE_DIR}/run_manual"
    "${PROJECT_BINARY_DIR}" "${CMAKE_CXX_COMPILER}" "${MPI_CXX_COMPILER}"
    "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS})
endif()
