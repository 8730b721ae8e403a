# filch::pstl puts our <execution> in front of the standard library's. It has headers alone.
add_library(filch_pstl INTERFACE)
add_library(filch::pstl ALIAS filch_pstl)
set_target_properties(filch_pstl PROPERTIES EXPORT_NAME pstl)
target_link_libraries(filch_pstl INTERFACE filch::filch)
target_include_directories(filch_pstl INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/filch/pstl>)

if(FILCH_INSTALL)
  install(TARGETS filch_pstl EXPORT filch-targets)
  install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/filch/pstl")
  configure_file(filch-pstl.pc.in filch-pstl.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/filch-pstl.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()
