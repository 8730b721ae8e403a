# libfilch-watch.so, which `filch run --trace` preloads. It shows a program's recorder the locks of
# the C library, and saves the trace if the process ends without running its destructors.
if(NOT TARGET filch_preload)
  return()
endif()

find_package(Threads REQUIRED)
add_library(filch_watch MODULE endings.cpp pthread_locks.cpp)
set_target_properties(filch_watch PROPERTIES
  OUTPUT_NAME filch-watch CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_PROPERTY:filch_preload,BINARY_DIR>)
target_include_directories(filch_watch PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_features(filch_watch PRIVATE cxx_std_20)
# It needs nothing but the C library.
target_compile_options(filch_watch PRIVATE -fno-exceptions)
target_link_options(filch_watch PRIVATE LINKER:--as-needed,-z,nodelete)
target_link_libraries(filch_watch PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
filch_strict(filch_watch)

if(FILCH_INSTALL)
  install(TARGETS filch_watch LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/filch")
endif()
