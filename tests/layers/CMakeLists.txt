if(NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
if(Python3_FOUND)
  add_test(NAME Layers.HoldAndPlantedViolationsFail
    COMMAND Python3::Interpreter -B -m unittest layers_test)
  set_tests_properties(Layers.HoldAndPlantedViolationsFail PROPERTIES
    TIMEOUT 180 ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endif()
