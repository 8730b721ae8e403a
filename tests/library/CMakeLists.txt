# Standard C++ only, so these run on every platform.
filch_add_test(library_test
  SOURCES coroutine_test.cpp deque_test.cpp future_test.cpp join_test.cpp loop_test.cpp
          pool_test.cpp priority_test.cpp task_test.cpp wait_test.cpp
  LIBRARIES filch_test_support)
