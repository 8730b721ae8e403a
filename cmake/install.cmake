# The library, its CMake package and its pkg-config file. No installed file holds an absolute path,
# so the prefix may be chosen at install time, or moved.
include(CMakePackageConfigHelpers)

set(filch_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/filch")

install(TARGETS filch EXPORT filch-targets)
install(DIRECTORY include/filch TYPE INCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/filch" RENAME copyright)
install(FILES tools/filch-gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/filch")
install(EXPORT filch-targets NAMESPACE filch:: DESTINATION "${filch_package_dir}")

# A static library leaves it to its users to link what it needs.
get_target_property(filch_type filch TYPE)
string(COMPARE EQUAL "${filch_type}" STATIC_LIBRARY filch_is_static)

configure_file(cmake/filch-config.cmake.in filch-config.cmake @ONLY)
write_basic_package_version_file(filch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/filch-config.cmake"
              "${PROJECT_BINARY_DIR}/filch-config-version.cmake"
        DESTINATION "${filch_package_dir}")

set(filch_pc_libs "")
set(filch_pc_requires "")
if(filch_is_static)
  get_target_property(filch_pc_libs filch FILCH_RUNTIME)
  if(FILCH_TRACY)
    list(PREPEND filch_pc_libs TracyClient)
  endif()
  list(APPEND filch_pc_libs ${CMAKE_DL_LIBS})
  if(WIN32)
    list(APPEND filch_pc_libs synchronization)
  endif()
  list(TRANSFORM filch_pc_libs PREPEND -l)
  list(JOIN filch_pc_libs " " filch_pc_libs)
  if(FILCH_HWLOC)
    set(filch_pc_requires hwloc)
  endif()
endif()
# This macro opens <stop_token> in an older libc++, as -fexperimental-library does. C programs get
# the same flags, and their compiler may be GCC, which refuses that option.
set(filch_pc_cflags "")
if(FILCH_HAS_OLD_LIBCXX)
  set(filch_pc_cflags " -D_LIBCPP_ENABLE_EXPERIMENTAL")
endif()
file(RELATIVE_PATH filch_pc_includedir
     "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/filch.pc.in filch.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/filch.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
