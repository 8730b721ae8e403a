# What the library shows to a linker, and what it needs from one.

# Only what the headers mark FILCH_API is visible. The static and the shared library have the same
# objects, so switching between them compiles nothing.
set_target_properties(filch PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  DEFINE_SYMBOL "")

if(BUILD_SHARED_LIBS AND NOT APPLE)
  set(filch_exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")
  target_link_options(filch PRIVATE "LINKER:--version-script=${filch_exports}")
  set_target_properties(filch PROPERTIES LINK_DEPENDS "${filch_exports}")
endif()

# In a project that has not enabled C++, asking for C++20 would be an error.
set_target_properties(filch PROPERTIES INTERFACE_COMPILE_FEATURES
  "$<BUILD_INTERFACE:$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>>;$<INSTALL_INTERFACE:cxx_std_20>")

# A C compiler does not link the C++ run-time library, which the static library needs.
set(filch_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER filch_runtime INCLUDE REGEX "^((std)?c\\+\\+.*|m)$")
list(REMOVE_DUPLICATES filch_runtime)
set_target_properties(filch PROPERTIES FILCH_RUNTIME "${filch_runtime}")
if(NOT BUILD_SHARED_LIBS)
  foreach(library IN LISTS filch_runtime)
    target_link_libraries(filch INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
endif()
