# Only for the linter. Cargo builds this folder.
add_library(filch_rayon_bridge OBJECT bridge.cpp)
target_link_libraries(filch_rayon_bridge PRIVATE filch::filch)
target_include_directories(filch_rayon_bridge PRIVATE ${PROJECT_SOURCE_DIR}/src)
filch_strict(filch_rayon_bridge)
