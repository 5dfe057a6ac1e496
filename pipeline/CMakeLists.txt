add_library(braggd_pipeline STATIC
  analysis.cpp
  checkpoints.cpp
  event_relay.cpp
  experiment.cpp
  frame_ledger.cpp
  pipeline.cpp
  series.cpp
  series_model.cpp
  series_table.cpp
  tally.cpp
  warnings.cpp
)
target_link_libraries(braggd_pipeline
  PUBLIC braggd_model braggd_crystal Threads::Threads
  PRIVATE Boost::headers spdlog::spdlog
)
