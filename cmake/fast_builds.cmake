# Quicker builds for those who work on filch. The presets turn them on.
option(FILCH_CCACHE "Compile through ccache, if it is installed" OFF)
option(FILCH_PRECOMPILE "Precompile the standard headers and GoogleTest for the tests" OFF)

if(FILCH_CCACHE AND CMAKE_HOST_UNIX)
  foreach(language C CXX)
    if(NOT CMAKE_${language}_COMPILER_LAUNCHER)
      set(CMAKE_${language}_COMPILER_LAUNCHER "${PROJECT_SOURCE_DIR}/tools/cached")
    endif()
  endforeach()
endif()
