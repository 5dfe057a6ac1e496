// Spot lists in JSON. docs/indexing.md has the format.
#pragma once

#include <filesystem>
#include <string>

#include "model/experiment/frame.hpp"
#include "model/experiment/spot_list.hpp"

namespace braggd {

struct SpotListFile {
  SpotList list;  // the caller must fill in the sensor's attenuation
  std::string sensor_material;
  bool is_rotation{};
};

/// Throws InputError, which names the field.
SpotListFile parse_spot_list(ByteSpan text);

/// Throws InputError, which names the file and the field.
SpotListFile read_spot_list(const std::filesystem::path& path);

}  // namespace braggd
