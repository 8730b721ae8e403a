# Standard C++ only, so these run on every platform.
filch_add_test(library_test
  SOURCES bounded_test.cpp buried_test.cpp coroutine_test.cpp deque_test.cpp entry_point_test.cpp
          fairness_test.cpp fold_test.cpp for_each_thread_test.cpp future_test.cpp group_test.cpp
          join_test.cpp loop_test.cpp loop_threads_test.cpp pool_test.cpp priority_test.cpp
          progress_test.cpp random_program_test.cpp reduce_test.cpp spare_test.cpp stop_test.cpp
          task_test.cpp team_test.cpp wait_test.cpp
  LIBRARIES filch_test_support)
