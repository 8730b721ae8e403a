# The library's own sources, instrumented, on a checker that stands in for ThreadSanitizer's
# run-time library and for the platform. See docs/internals/model-checking.md.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize|-fno-exceptions")
  message(FATAL_ERROR "FILCH_BUILD_MODELS needs Linux, and a build with exceptions and no sanitizer")
endif()

get_target_property(library_sources filch SOURCES)
list(FILTER library_sources INCLUDE REGEX
  "^(common|topology|queues|sleep|scheduler|loops|tasks|teams|futures|flow)/")
list(TRANSFORM library_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)

set(suites
  litmus checker deque fork_stack task_queue index_set shared_fence work_board coordinator registry
  idleness pool_list join sleep loop future continuation priority task_group bounded hosted
  composition per_thread team shutdown storage)
list(TRANSFORM suites APPEND _models.cpp OUTPUT_VARIABLE model_sources)

add_library(filch_model_library OBJECT ${library_sources})
add_library(filch_model_suites OBJECT ${model_sources})
add_library(filch_model_checker OBJECT
  checker/fiber.cpp
  checker/heap.cpp
  checker/hooks.cpp
  checker/main.cpp
  checker/memory.cpp
  checker/no_recording.cpp
  checker/shadow.cpp
  checker/system.cpp
  checker/threads.cpp
  checker/trace.cpp
  checker/weakening.cpp
  ${PROJECT_SOURCE_DIR}/src/platform/thread_cancellation.cpp)

foreach(part library suites checker)
  filch_strict(filch_model_${part})
  target_include_directories(filch_model_${part}
    PRIVATE . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
endforeach()

set_target_properties(filch_model_library PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(part library suites)
  target_compile_options(filch_model_${part} PRIVATE
    -O1 -g1 -fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endforeach()
# The fortified `longjmp` refuses to change stacks.
target_compile_options(filch_model_checker PRIVATE -O2 -U_FORTIFY_SOURCE)

# The instrumented parts come first, so that the linker keeps their copies of inline functions.
# Fixed addresses let a seed repeat its execution.
add_executable(filch_models
  $<TARGET_OBJECTS:filch_model_library>
  $<TARGET_OBJECTS:filch_model_suites>
  $<TARGET_OBJECTS:filch_model_checker>)
find_package(Threads REQUIRED)
target_link_libraries(filch_models PRIVATE Threads::Threads)
target_link_options(filch_models PRIVATE
  -no-pie LINKER:--wrap=pthread_mutex_lock,--wrap=pthread_mutex_unlock,--wrap=pthread_self
  LINKER:--wrap=syscall)

foreach(suite IN LISTS suites)
  add_test(NAME model.${suite} COMMAND filch_models ${suite})
  set_tests_properties(model.${suite} PROPERTIES TIMEOUT 180 LABELS model)
endforeach()
