add_library(braggd_pipeline STATIC
  analysis.cpp
  checkpoints.cpp
  decisions.cpp
  event_relay.cpp
  experiment.cpp
  fail_safe.cpp
  frame_ledger.cpp
  grid_watcher.cpp
  groups.cpp
  pipeline.cpp
  reducer.cpp
  series.cpp
  series_model.cpp
  series_table.cpp
  stills_collector.cpp
  stills_planner.cpp
  sweep_collector.cpp
  sweep_planner.cpp
  tally.cpp
  warnings.cpp
)
target_link_libraries(braggd_pipeline
  PUBLIC braggd_model braggd_crystal Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog
)
