add_library(braggd_daemon STATIC
  command_line.cpp
  commands/bench.cpp
  commands/demo.cpp
  commands/detector.cpp
  commands/index.cpp
  commands/merge.cpp
  commands/process.cpp
  commands/serve.cpp
  config_file.cpp
  daemon.cpp
  devices.cpp
  http_server.cpp
  terminal.cpp
)
target_link_libraries(braggd_daemon
  PUBLIC braggd_model braggd_simulate
  PRIVATE braggd_cpu braggd_gpu braggd_ingest braggd_metrics braggd_output braggd_pipeline
          Boost::headers CLI11::CLI11 spdlog::spdlog tomlplusplus::tomlplusplus
)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS BRAGGD_VERSION="${PROJECT_VERSION}")

add_executable(braggd main.cpp)
target_link_libraries(braggd PRIVATE braggd_daemon spdlog::spdlog)
target_compile_options(braggd_daemon PRIVATE -O1)  # nothing here is hot, and CLI11 and Beast are slow to optimise
