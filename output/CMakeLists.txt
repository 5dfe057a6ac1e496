add_library(braggd_output STATIC
  campaign_table.cpp
  crystfel_stream.cpp
  density_svg.cpp
  dials_export.cpp
  final_cif.cpp
  finished_fields.cpp
  fitted_pdb.cpp
  group_folders.cpp
  history.cpp
  html.cpp
  ispyb_xml.cpp
  member_file.cpp
  messages.cpp
  mtz_files.cpp
  provenance.cpp
  publisher.cpp
  report_html.cpp
  report_plots.cpp
  reporter.cpp
  result_folders.cpp
  results_file.cpp
  scratch_store.cpp
  series_files.cpp
  series_index.cpp
  series_record.cpp
  series_writer.cpp
  stored_series.cpp
  svg_plot.cpp
  table.cpp
  write_queue.cpp
  xds_export.cpp
)
target_link_libraries(braggd_output
  PUBLIC braggd_model Boost::headers PkgConfig::ZMQ
  PRIVATE braggd_crystal gemmi hdf5::hdf5_cpp hdf5::hdf5 spdlog::spdlog
)
# gemmi's writer says with #warning that it uses the system's stb. Nothing here gains from vectors.
target_compile_options(braggd_output PRIVATE -Wno-cpp -O2)
