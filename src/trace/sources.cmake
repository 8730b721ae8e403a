target_sources(filch PRIVATE trace/hooks.cpp)
