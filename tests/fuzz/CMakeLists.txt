add_executable(braggd_fuzz nxmx.cpp targets.cpp ../../daemon/cli/config_file.cpp)
target_link_options(braggd_fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(braggd_fuzz PRIVATE
  braggd_codec braggd_ingest fmt::fmt gemmi hdf5::hdf5_cpp hdf5::hdf5 PkgConfig::LZ4 tomlplusplus::tomlplusplus
)
