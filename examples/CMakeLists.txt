# Builds example NAME and tests it with a script from checks/.
function(filch_add_example name check)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE filch::filch ${ARGN})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  filch_strict(example_${name})
  add_test(NAME Examples.${name}
    COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:example_${name}>" -DNAME=${name}
            -P "${CMAKE_CURRENT_SOURCE_DIR}/checks/${check}.cmake")
  set_tests_properties(Examples.${name} PROPERTIES TIMEOUT 180)
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  find_package(ZLIB)
  if(ZLIB_FOUND)
    filch_add_example(gzip gzip ZLIB::ZLIB)
  endif()
  filch_add_example(build_graph output)
  filch_add_example(game_frame output)
endif()
