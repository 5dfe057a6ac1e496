add_library(braggd_output STATIC
  crystfel_stream.cpp
  history.cpp
  messages.cpp
  mtz_files.cpp
  publisher.cpp
  reporter.cpp
  results_file.cpp
  scratch_store.cpp
  series_files.cpp
  series_writer.cpp
  table.cpp
  write_queue.cpp
)
target_link_libraries(braggd_output
  PUBLIC braggd_model Boost::headers PkgConfig::ZMQ
  PRIVATE braggd_crystal gemmi hdf5::hdf5_cpp hdf5::hdf5 spdlog::spdlog
)
# gemmi's writer says with #warning that it uses the system's stb. Nothing here gains from vectors.
target_compile_options(braggd_output PRIVATE -Wno-cpp -O2)
