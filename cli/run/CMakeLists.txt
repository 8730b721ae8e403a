if(NOT TARGET filch_preload)
  return()
endif()

target_sources(filch_cli PRIVATE command.cpp program.cpp)
add_dependencies(filch_cli filch_preload filch_watch)

# Where the runtime is from the program, once installed and as built.
file(RELATIVE_PATH installed "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/filch")
target_compile_definitions(filch_cli PRIVATE
  FILCH_RUNTIME_NAME="$<TARGET_FILE_NAME:filch_preload>"
  FILCH_WATCH_NAME="$<TARGET_FILE_NAME:filch_watch>"
  FILCH_RUNTIME_INSTALLED="${installed}"
  FILCH_RUNTIME_BUILT="compat/openmp")
