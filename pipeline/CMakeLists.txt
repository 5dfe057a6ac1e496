add_library(braggd_pipeline STATIC
  advice/adviser.cpp
  advice/decisions.cpp
  advice/finish_warnings.cpp
  advice/geometry_warnings.cpp
  advice/grid_watcher.cpp
  advice/header_checks.cpp
  advice/merge_warnings.cpp
  advice/verdict.cpp
  advice/warnings.cpp
  cpu_fallback.cpp
  event_relay.cpp
  frames/analysis.cpp
  frames/superlattice_probe.cpp
  learning/checkpoints.cpp
  learning/fraction_watch.cpp
  learning/indexing_watch.cpp
  learning/series_model.cpp
  merging/finisher.cpp
  merging/groups.cpp
  merging/merge_scheduler.cpp
  modes/model_step.cpp
  modes/rotation_processor.cpp
  modes/stills_planner.cpp
  modes/stills_processor.cpp
  modes/sweep_planner.cpp
  pipeline.cpp
  series/frame_counts.cpp
  series/frame_ledger.cpp
  series/series.cpp
  series/series_table.cpp
  series/setup.cpp
  series/waiting_frames.cpp
)
target_link_libraries(braggd_pipeline
  PUBLIC braggd_model braggd_crystal Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog
)
