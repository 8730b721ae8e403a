# Counts who writes each atomic word, on real threads. It borrows the models' instrumented copy of
# the library and their hooks.
find_package(Threads REQUIRED)
get_target_property(plain_sources filch SOURCES)
list(FILTER plain_sources INCLUDE REGEX "^(platform|memory)/")
list(TRANSFORM plain_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)

add_executable(filch_sharing
  main.cpp write_counts.cpp ../model/checker/hooks.cpp ../model/checker/no_recording.cpp
  ${plain_sources}
  $<TARGET_OBJECTS:filch_model_library>)
filch_strict(filch_sharing)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS "-fsanitize=thread;$<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>")
target_include_directories(filch_sharing
  PRIVATE ../model ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(filch_sharing PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_test(NAME Scaling.NoWordIsWrittenByEveryWorkerOnAHotPath COMMAND filch_sharing)
set_tests_properties(Scaling.NoWordIsWrittenByEveryWorkerOnAHotPath
  PROPERTIES TIMEOUT 180 LABELS model)
