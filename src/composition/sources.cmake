target_sources(filch PRIVATE
  composition/branch_plan.cpp
  composition/flow.cpp
  composition/graph.cpp
  composition/graph_check.cpp
  composition/graph_dot.cpp
  composition/graph_run.cpp
  composition/loop_nest.cpp
  composition/pipeline.cpp
  composition/routes.cpp)
