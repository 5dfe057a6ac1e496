add_library(braggd_pipeline STATIC
  advice/adviser.cpp
  advice/decisions.cpp
  advice/grid_watcher.cpp
  advice/header_checks.cpp
  advice/verdict.cpp
  advice/warnings.cpp
  analysis.cpp
  event_relay.cpp
  fail_safe.cpp
  pipeline.cpp
  reduction/groups.cpp
  reduction/reducer.cpp
  reduction/stills_collector.cpp
  reduction/stills_planner.cpp
  reduction/sweep_collector.cpp
  reduction/sweep_planner.cpp
  series/checkpoints.cpp
  series/frame_ledger.cpp
  series/indexing_watch.cpp
  series/series.cpp
  series/series_model.cpp
  series/series_table.cpp
  series/setup.cpp
  series/tally.cpp
  series/waiting_frames.cpp
)
target_link_libraries(braggd_pipeline
  PUBLIC braggd_model braggd_crystal Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog
)
