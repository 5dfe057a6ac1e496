add_library(braggd_codec STATIC
  bitshuffle.cpp
  byte_offset.cpp
  chunk.cpp
  decode.cpp
)
target_link_libraries(braggd_codec
  PUBLIC braggd_model
  PRIVATE Boost::headers fmt::fmt PkgConfig::LZ4 PkgConfig::ZSTD
)
