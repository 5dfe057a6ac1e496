add_library(braggd_metrics STATIC
  metrics.cpp
)
target_link_libraries(braggd_metrics
  PUBLIC braggd_model PkgConfig::PROMETHEUS
)
