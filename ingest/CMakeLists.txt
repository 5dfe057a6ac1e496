add_library(braggd_ingest STATIC
  files/allowed_folders.cpp
  files/axis_chain.cpp
  files/cbf.cpp
  files/cbf_series.cpp
  files/cif_columns.cpp
  files/crystfel_geometry.cpp
  files/crystfel_peaks.cpp
  files/geom_fields.cpp
  files/geometry_file.cpp
  files/hdf5.cpp
  files/hdf5_image.cpp
  files/image_stack.cpp
  files/imgcif.cpp
  files/mask_file.cpp
  files/module_gaps.cpp
  files/mtz_layout.cpp
  files/nexus_chain.cpp
  files/nxmx_header.cpp
  files/nxmx_series.cpp
  files/nxmx_writer.cpp
  files/open_series.cpp
  files/read_file.cpp
  files/reference_cif.cpp
  files/reference_file.cpp
  files/results_folder.cpp
  files/scan_angles.cpp
  files/spot_list.cpp
  files/stack_series.cpp
  files/unmerged_file.cpp
  files/unmerged_mtz.cpp
  files/xds_header.cpp
  files/xds_reflections.cpp
  header_values.cpp
  json_values.cpp
  nearest_name.cpp
  player.cpp
  settings_reader.cpp
  stream/cbor.cpp
  stream/forwarder.cpp
  stream/inlet.cpp
  stream/outgoing.cpp
  stream/probe.cpp
  stream/receiver.cpp
  stream/sender.cpp
  stream/stream1_reader.cpp
  stream/stream1_writer.cpp
  stream/stream2_reader.cpp
  stream/stream2_writer.cpp
  stream/tee.cpp
  stream/wire.cpp
)
target_link_libraries(braggd_ingest
  PUBLIC braggd_model PkgConfig::ZMQ
  PRIVATE braggd_codec Boost::headers BZip2::BZip2 gemmi hdf5::hdf5_cpp hdf5::hdf5 PkgConfig::CBOR
          spdlog::spdlog ZLIB::ZLIB
)
target_compile_options(braggd_ingest PRIVATE -O1)  # the pixels are the codec's work, so little here is hot
