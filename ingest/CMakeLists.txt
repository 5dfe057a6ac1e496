add_library(braggd_ingest STATIC
  files/cbf.cpp
  files/cbf_series.cpp
  files/hdf5.cpp
  files/nexus_chain.cpp
  files/nxmx_header.cpp
  files/nxmx_series.cpp
  files/nxmx_writer.cpp
  files/open_series.cpp
  files/read_file.cpp
  files/spot_list.cpp
  files/unmerged_mtz.cpp
  json_values.cpp
  player.cpp
  settings_reader.cpp
  stream/cbor.cpp
  stream/receiver.cpp
  stream/sender.cpp
  stream/stream2_reader.cpp
  stream/stream2_writer.cpp
)
target_link_libraries(braggd_ingest
  PUBLIC braggd_model PkgConfig::ZMQ
  PRIVATE braggd_codec Boost::headers BZip2::BZip2 gemmi hdf5::hdf5_cpp hdf5::hdf5 PkgConfig::CBOR
          spdlog::spdlog ZLIB::ZLIB
)
