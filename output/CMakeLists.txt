add_library(braggd_output STATIC
  messages.cpp
  publisher.cpp
  reporter.cpp
  series_files.cpp
)
target_link_libraries(braggd_output
  PUBLIC braggd_model PkgConfig::ZMQ
  PRIVATE spdlog::spdlog
)
