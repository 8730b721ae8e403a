target_sources(filch PRIVATE
  flow/branch_plan.cpp
  flow/flow.cpp
  flow/graph.cpp
  flow/graph_check.cpp
  flow/graph_dot.cpp
  flow/graph_remove.cpp
  flow/graph_run.cpp
  flow/loop_nest.cpp
  flow/pipeline.cpp
  flow/routes.cpp
  flow/run_lock.cpp)
