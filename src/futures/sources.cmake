target_sources(filch PRIVATE
  futures/coroutine.cpp
  futures/links.cpp
  futures/state.cpp
  futures/thread_queue.cpp
  futures/waiting.cpp)
