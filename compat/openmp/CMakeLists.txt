# GCC's OpenMP runtime on filch, in two forms:
#   filch::openmp      for programs to link. It shares the library's pool with their own filch code.
#   libgomp-filch.so   for `filch run` to preload. It needs nothing but the C library.
include(CheckCXXSourceCompiles)
include(CMakeDependentOption)

string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux filch_is_on_linux)
cmake_dependent_option(FILCH_OPENMP "Build the OpenMP runtime" ON filch_is_on_linux OFF)
if(NOT FILCH_OPENMP)
  return()
endif()

set(versions "${CMAKE_CURRENT_SOURCE_DIR}/libgomp.map")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${versions}")
file(READ "${versions}" unsupported)
string(REGEX REPLACE ".*/\\* Unsupported" "" unsupported "${unsupported}")
string(REGEX MATCHALL "[A-Za-z0-9_]+;" unsupported "${unsupported}")
string(REGEX REPLACE "([A-Za-z0-9_]+);+" "FILCH_UNSUPPORTED(\\1)\n" unsupported "${unsupported}")
file(CONFIGURE OUTPUT unsupported.inc CONTENT "${unsupported}")

add_library(filch_openmp_objects OBJECT
  affinity_format.cpp allocators.cpp dependences.cpp device_memory.cpp locks.cpp loops.cpp
  messages.cpp ordered.cpp parallel.cpp phases.cpp places.cpp reductions.cpp region.cpp
  routines.cpp settings.cpp target.cpp task_queues.cpp taskloop.cpp tasks.cpp unsupported.cpp
  workshare.cpp)
set_target_properties(filch_openmp_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# One translation unit, so that a program which links any of it has all of it. But in one unit, the
# linter's analyzer would walk the whole runtime from each of its entry points.
if(NOT FILCH_LINT)
  set_target_properties(filch_openmp_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_include_directories(filch_openmp_objects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(filch_openmp_objects PRIVATE FILCH_VERSION_TEXT="${PROJECT_VERSION}")
target_compile_options(filch_openmp_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(filch_openmp_objects PRIVATE filch::filch)
filch_strict(filch_openmp_objects)

# ---- For linking.

add_library(filch_openmp $<TARGET_OBJECTS:filch_openmp_objects>)
add_library(filch::openmp ALIAS filch_openmp)
set_target_properties(filch_openmp PROPERTIES
  EXPORT_NAME openmp POSITION_INDEPENDENT_CODE ON LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(filch_openmp PUBLIC filch::filch)
target_compile_options(filch_openmp INTERFACE -fopenmp)
if(BUILD_SHARED_LIBS)
  target_link_options(filch_openmp PRIVATE "LINKER:--version-script=${versions}")
  set_target_properties(filch_openmp PROPERTIES LINK_DEPENDS "${versions}")
  filch_set_rpath(filch_openmp "${CMAKE_INSTALL_LIBDIR}")
  set(filch_openmp_link_flags "")
else()
  target_sources(filch_openmp PRIVATE wrong_compiler.cpp)
  filch_strict(filch_openmp)
  # The program's shared libraries must find this runtime too, whenever they are loaded.
  set(filch_openmp_link_flags
    -Wl,--undefined=GOMP_parallel,--export-dynamic-symbol=GOMP_*,--export-dynamic-symbol=omp_*)
  target_link_options(filch_openmp INTERFACE ${filch_openmp_link_flags})
endif()

# ---- For preloading. A program may need a newer libstdc++.so than ours, so this must bring none.

set(CMAKE_REQUIRED_LINK_OPTIONS -static-libstdc++ -static-libgcc)
check_cxx_source_compiles("#include <string>\nint main() { return std::stoi(\"0\"); }"
  FILCH_HAS_STATIC_RUNTIME)
if(FILCH_BUILD_CLI AND FILCH_HAS_STATIC_RUNTIME
   AND NOT (FILCH_TRACY OR CMAKE_CXX_FLAGS MATCHES "-fsanitize"))
  add_library(filch_preload MODULE
    preload.cpp old_locks.cpp $<TARGET_OBJECTS:filch_openmp_objects> $<TARGET_OBJECTS:filch>)
  # threadpoolctl knows a runtime by the start of its file's name.
  set_target_properties(filch_preload PROPERTIES
    OUTPUT_NAME gomp-filch LINK_DEPENDS "${versions}")
  # It has the library's objects already, and takes only the headers and what those objects need.
  target_link_libraries(filch_preload PRIVATE
    filch::filch ${CMAKE_DL_LIBS} $<$<BOOL:${FILCH_HWLOC}>:${filch_hwloc_LINK_LIBRARIES}>)
  # With that soname, the loader takes it for libgomp and loads no other. It is initialized first,
  # to see the process's CPUs before a renamed libgomp binds the main thread.
  target_link_options(filch_preload PRIVATE ${CMAKE_REQUIRED_LINK_OPTIONS}
    "LINKER:--version-script=${versions},-soname,libgomp.so.1,-z,initfirst,-z,nodelete"
    "LINKER:--gc-sections,--as-needed,-Bsymbolic-functions")
  filch_strict(filch_preload)
endif()

if(NOT filch_is_top_level AND NOT FILCH_INSTALL)
  set_target_properties(filch_openmp_objects filch_openmp PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(FILCH_INSTALL)
  install(TARGETS filch_openmp EXPORT filch-targets)
  configure_file(filch-openmp.pc.in filch-openmp.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/filch-openmp.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  # Not where ldconfig looks, which would make it the whole system's libgomp.
  if(TARGET filch_preload)
    install(TARGETS filch_preload LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/filch")
  endif()
endif()
