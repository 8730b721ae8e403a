if(NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
if(Python3_FOUND)
  add_test(NAME Layers.HoldAndPlantedViolationsFail
    COMMAND Python3::Interpreter -B -m unittest layers_test
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(Layers.HoldAndPlantedViolationsFail PROPERTIES TIMEOUT 180)
endif()
