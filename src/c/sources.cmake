target_sources(filch PRIVATE c/boundary.cpp c/loops.cpp c/pool.cpp c/tasks.cpp c/zone.cpp)
