target_sources(filch PRIVATE futures/state.cpp)
