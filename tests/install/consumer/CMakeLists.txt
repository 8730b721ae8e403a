# A user's project, in the language LANGUAGE alone. It fetches filch if it is given FILCH_URL.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES ${LANGUAGE})

if(FILCH_URL)
  include(FetchContent)
  FetchContent_Declare(filch GIT_REPOSITORY "${FILCH_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(filch)
else()
  find_package(filch 0.1 REQUIRED ${COMPONENTS})
endif()

if("CXX" IN_LIST LANGUAGE)
  add_executable(in_cpp consumer.cpp)
  target_link_libraries(in_cpp PRIVATE filch::filch)
endif()

if("C" IN_LIST LANGUAGE)
  add_executable(in_c consumer.c)
  target_link_libraries(in_c PRIVATE filch::filch)
endif()
