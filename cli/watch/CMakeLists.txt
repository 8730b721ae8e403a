target_sources(filch_cli_core PRIVATE job.cpp picture.cpp)
target_sources(filch_cli PRIVATE command.cpp screen.cpp)
