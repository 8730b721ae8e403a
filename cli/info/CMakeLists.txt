target_sources(filch_cli_core PRIVATE explain.cpp)
target_sources(filch_cli PRIVATE command.cpp)
