# Recordings read debug information with libbacktrace, which comes with GCC. A private copy goes
# into the library, so that no program has to link another.
include(CMakeDependentOption)

target_sources(filch PRIVATE platform/symbols.cpp)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  find_library(FILCH_BACKTRACE_LIBRARY libbacktrace.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
  get_filename_component(folder "${FILCH_BACKTRACE_LIBRARY}" DIRECTORY)
  find_file(FILCH_BACKTRACE_HEADER backtrace.h HINTS "${folder}/include" NO_CMAKE_FIND_ROOT_PATH)
endif()
cmake_dependent_option(FILCH_BACKTRACE "Give the sites of a recording their file and line" ON
  "FILCH_BACKTRACE_LIBRARY;FILCH_BACKTRACE_HEADER;CMAKE_OBJCOPY;CMAKE_LINKER" OFF)
if(NOT FILCH_BACKTRACE)
  return()
endif()

set(renamed --redefine-sym=dl_iterate_phdr=filch_backtrace_modules)
set(wanted "")
set(kept "")
set(definitions FILCH_BACKTRACE)
foreach(name backtrace_create_state backtrace_pcinfo backtrace_syminfo)
  list(APPEND wanted --undefined=${name})
  list(APPEND renamed --redefine-sym=${name}=libfilch_${name})
  list(APPEND kept --keep-global-symbol=libfilch_${name})
  list(APPEND definitions ${name}=libfilch_${name})
endforeach()

# It takes two passes: given both options at once, GNU's objcopy renames first and LLVM's last.
set(object "${CMAKE_CURRENT_BINARY_DIR}/libbacktrace.o")
add_custom_command(OUTPUT "${object}" DEPENDS "${FILCH_BACKTRACE_LIBRARY}" VERBATIM
  COMMAND "${CMAKE_LINKER}" -r ${wanted} "${FILCH_BACKTRACE_LIBRARY}" -o "${object}"
  COMMAND "${CMAKE_OBJCOPY}" ${renamed} "${object}"
  COMMAND "${CMAKE_OBJCOPY}" ${kept} "${object}")
target_sources(filch PRIVATE "${object}")
target_compile_definitions(filch PRIVATE ${definitions})

# Its folder has GCC's own headers too, which Clang must not see.
configure_file("${FILCH_BACKTRACE_HEADER}" backtrace/backtrace.h COPYONLY)
target_include_directories(filch SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/backtrace")
