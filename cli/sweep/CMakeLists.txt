target_sources(filch_cli_core PRIVATE child.cpp counts.cpp setting.cpp summary.cpp)
target_sources(filch_cli PRIVATE command.cpp recording.cpp)
