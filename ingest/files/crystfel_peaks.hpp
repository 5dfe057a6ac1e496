// Reads the peak lists of a CrystFEL stream, each with its shot's geometry.
#pragma once

#include <string>
#include <string_view>

#include "model/experiment/settings.hpp"
#include "model/experiment/spot_list.hpp"

namespace braggd {

struct StreamChunk {
  std::string image_file, event;
  SpotList list;
  std::vector<float> stated_inverse_d;  // of each spot, in 1/angstrom
  std::string fault;                    // why this chunk cannot be used; empty if it can
};

/// The cell that a stream was indexed with, and a space group that has only its centring. The settings are
/// empty if the stream has no whole cell. Throws InputError.
Settings parse_stream_cell(std::string_view text);

/// Throws InputError if the stream's geometry is missing or impossible.
std::vector<StreamChunk> parse_crystfel_peaks(std::string_view text);

}  // namespace braggd
