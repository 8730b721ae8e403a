add_library(filch_test_support STATIC
  random_calls.cpp random_checks.cpp random_composition.cpp random_program.cpp)
target_include_directories(filch_test_support PUBLIC ..)
target_link_libraries(filch_test_support PUBLIC filch::filch)
filch_strict(filch_test_support)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # An object library, so that its definitions always replace the system's.
  add_library(filch_test_faults OBJECT faults.cpp)
  target_link_libraries(filch_test_faults PUBLIC filch_test_support ${CMAKE_DL_LIBS})
  filch_strict(filch_test_faults)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    # Clang's C++ driver links an operator new that cannot be replaced, so link as C does. The
    # sanitizer still sees each block, through malloc.
    set(standard_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER standard_libraries INCLUDE REGEX "c\\+\\+|^m$")
    target_link_options(filch_test_faults INTERFACE --driver-mode=gcc)
    target_link_libraries(filch_test_faults INTERFACE ${standard_libraries})
  endif()
endif()
