# The library's own sources, instrumented, on a simulated machine. See docs/internals/simulation.md.
find_package(Threads REQUIRED)
set(checker ${PROJECT_SOURCE_DIR}/tests/model/checker)
set(baselines ${PROJECT_SOURCE_DIR}/bench/baselines)

function(filch_simulator_part target)
  filch_strict(${target})
  target_include_directories(${target} PRIVATE
    . ../model ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/bench)
endfunction()

# Every access becomes a call of a hook, whose return address tells which line made it.
function(filch_instrumented_part target)
  add_library(${target} OBJECT ${ARGN})
  filch_simulator_part(${target})
  target_compile_options(${target} PRIVATE -O2 -g1 -fsanitize=thread -fno-optimize-sibling-calls
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-tsan;--param=tsan-instrument-func-entry-exit=0>")
endfunction()

# The machine replaces the platform layer, except for what only the recorder asks of it.
get_target_property(library_sources filch SOURCES)
list(FILTER library_sources EXCLUDE REGEX "^(platform|c)/|tracy|[.]o$")
list(APPEND library_sources platform/symbols.cpp platform/thread_cancellation.cpp platform/usage.cpp)
list(TRANSFORM library_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
filch_instrumented_part(filch_simulated_library ${library_sources})
set_target_properties(filch_simulated_library PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(scenario_sources
  scenarios/on_filch.cpp scenarios/on_queues.cpp ${baselines}/one_queue.cpp
  ${baselines}/steal_half.cpp)
set_source_files_properties(${baselines}/one_queue.cpp
  PROPERTIES COMPILE_DEFINITIONS "make_queues=make_one_queue;BENCH_BATCH=1")
set_source_files_properties(${baselines}/steal_half.cpp
  PROPERTIES COMPILE_DEFINITIONS make_queues=make_steal_half)
filch_instrumented_part(filch_simulated_scenarios ${scenario_sources})

add_library(filch_simulated_machine OBJECT
  ${checker}/fiber.cpp
  ${checker}/hooks.cpp
  machine/accesses.cpp
  machine/address_space.cpp
  machine/caches.cpp
  machine/costs.cpp
  machine/heap.cpp
  machine/host.cpp
  machine/kernel.cpp
  machine/platform.cpp
  machine/profile.cpp
  machine/symbols.cpp
  machine/threads.cpp)
filch_simulator_part(filch_simulated_machine)
# The fortified `longjmp` refuses to change stacks.
target_compile_options(filch_simulated_machine PRIVATE -O2 -U_FORTIFY_SOURCE)
# Inlining a cache hit into its hook saves much of a run's time.
target_compile_options(filch_simulated_machine PRIVATE $<$<CXX_COMPILER_ID:GNU>:-flto>)

# List the instrumented parts first, so that the linker keeps their copies of inline functions.
function(filch_simulated_program target)
  add_executable(${target} ${ARGN} $<TARGET_OBJECTS:filch_simulated_machine>)
  filch_simulator_part(${target})
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_link_options(${target} PRIVATE -no-pie $<$<CXX_COMPILER_ID:GNU>:-flto=auto>
    LINKER:--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock,--wrap=pthread_mutex_unlock
    LINKER:--wrap=pthread_self)
endfunction()

filch_simulated_program(filch_simulator
  $<TARGET_OBJECTS:filch_simulated_library> $<TARGET_OBJECTS:filch_simulated_scenarios>
  main.cpp scenarios/census.cpp scenarios/scenarios.cpp)
target_compile_definitions(filch_simulator
  PRIVATE FILCH_DEFAULT_COSTS="${CMAKE_CURRENT_SOURCE_DIR}/costs.txt")

# The same scenarios on real threads, for calibration.
add_executable(filch_unsimulated EXCLUDE_FROM_ALL
  real/host.cpp real/main.cpp real/probes.cpp scenarios/census.cpp scenarios/scenarios.cpp
  ${scenario_sources})
filch_simulator_part(filch_unsimulated)
target_link_libraries(filch_unsimulated PRIVATE filch::filch)

filch_instrumented_part(filch_simulated_tests machine_test.cpp)
filch_simulated_program(filch_simulator_test
  $<TARGET_OBJECTS:filch_simulated_library> $<TARGET_OBJECTS:filch_simulated_tests>)
foreach(name
    WritersQueueOnALine ReadersShareALine AWakeArrivesLate AWaitTimesOut
    AHeavyFenceInterruptsEveryRunningCore ThreadsTakeTurnsOnCores AMutexAdmitsOneThread)
  add_test(NAME Simulator.${name} COMMAND filch_simulator_test ${name})
endforeach()
add_test(NAME Simulator.ASeedRepeatsItsRun
  COMMAND ${CMAKE_COMMAND} -DSIMULATOR=$<TARGET_FILE:filch_simulator>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/same_seed.cmake)

filch_instrumented_part(filch_simulated_scaling scaling_test.cpp)
target_compile_definitions(filch_simulated_scaling
  PRIVATE FILCH_DEFAULT_COSTS="${CMAKE_CURRENT_SOURCE_DIR}/costs.txt")
filch_simulated_program(filch_scaling_test
  $<TARGET_OBJECTS:filch_simulated_library> $<TARGET_OBJECTS:filch_simulated_scaling>)
foreach(name
    CostIgnoresCallersThatHaveLeft CostIgnoresSparesThatHaveRetired
    BuriedTasksCostConstantTime CancelledTasksCostConstantTime)
  add_test(NAME Scaling.${name} COMMAND filch_scaling_test ${name})
endforeach()

# At 64 cores, the scenario causes at most this many heavy fences and cache misses. A look at
# another worker that is not answered from the cache is a miss, so these bound the probes too.
function(filch_bound_events name scenario heavy_fences misses)
  add_test(NAME Scaling.${name}
    COMMAND ${CMAKE_COMMAND} -DSIMULATOR=$<TARGET_FILE:filch_simulator> -DSCENARIO=${scenario}
            -Dheavy_fences=${heavy_fences} -Dmisses=${misses}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/bound_events.cmake)
endfunction()
filch_bound_events(WakingEveryCoreByJoinsTakesFewFencesAndProbes ramp-join 32 20000)
filch_bound_events(WakingEveryCoreByAGroupTakesFewFencesAndProbes ramp-group 4 20000)
filch_bound_events(WakingEveryCoreByAGraphTakesFewFencesAndProbes ramp-graph 4 20000)
filch_bound_events(IdleCoresLeaveALongLeafAlone long-leaf 4 6000)
filch_bound_events(IdleCoresLeaveAFewBusyOnesAlone few-busy 40 30000)
filch_bound_events(NestedLoopsTakeFewFencesAndProbes nested-loops 16 300000)

get_directory_property(simulator_tests TESTS)
set_tests_properties(${simulator_tests} PROPERTIES TIMEOUT 60 LABELS model)
