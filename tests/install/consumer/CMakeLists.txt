# A user's project, in the languages LANGUAGE alone. It uses filch by the very lines of
# docs/getting-started/install.md: those that fetch it if it is given FILCH_URL, and otherwise those that find it.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES ${LANGUAGE})

file(READ "${CMAKE_CURRENT_SOURCE_DIR}/../../../docs/getting-started/install.md" manual)
string(REGEX MATCHALL "```cmake\n[^`]*" blocks "${manual}")
list(TRANSFORM blocks REPLACE "^```cmake" "")
list(POP_FRONT blocks find fetch)
if(blocks)
  message(FATAL_ERROR "Nothing builds this block of docs/getting-started/install.md: ${blocks}")
endif()

if("CXX" IN_LIST LANGUAGE)
  add_executable(app consumer.cpp)
else()
  add_executable(app consumer.c)
endif()

if(FILCH_URL)
  string(REPLACE "file:///path/to/filch" "\"${FILCH_URL}\"" fetch "${fetch}")
  cmake_language(EVAL CODE "${fetch}")
else()
  cmake_language(EVAL CODE "${find}")
endif()

if(OPENMP)
  add_executable(app_in_openmp openmp.c)
  target_link_libraries(app_in_openmp PRIVATE filch::openmp)
endif()

if(PSTL)
  add_executable(app_with_algorithms algorithms.cpp)
  target_link_libraries(app_with_algorithms PRIVATE filch::pstl)
endif()

if(COMPONENTS)
  find_package(filch REQUIRED ${COMPONENTS})
endif()

if(LANGUAGE STREQUAL "C;CXX")
  add_executable(app_in_c consumer.c)
  target_link_libraries(app_in_c PRIVATE filch::filch)
endif()
