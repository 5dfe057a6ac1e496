// CBF: a miniCBF or full imgCIF header, then one byte-offset image.
#pragma once

#include "model/experiment/detector_message.hpp"

namespace braggd {

struct CbfImage {
  SeriesHeader header;
  Frame frame;  // shares the file's bytes
};

/// Throws InputError.
CbfImage parse_cbf(const SharedBytes& file);

}  // namespace braggd
