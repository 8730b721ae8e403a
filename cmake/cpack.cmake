# `cpack` makes a tarball of whatever this build installs, and `cpack -G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_VENDOR "The filch authors")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}" CACHE STRING "Who maintains the packages")
set(CPACK_PACKAGE_DESCRIPTION
  "Fork-join, loops, futures, graphs and pipelines on one pool of threads.")
set(CPACK_PACKAGE_FILE_NAME
  "filch-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "${PROJECT_SOURCE_DIR}/build/" "/target/")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(NOT filch_is_static)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
elseif(FILCH_HWLOC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwloc-dev, pkg-config")
endif()

include(CPack)
