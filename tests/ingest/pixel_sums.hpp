// The reference sums in the real data's pixel_sums.json, which DIALS and the bitshuffle library made.
#pragma once

#include <cstring>

#include "tests/support/support.hpp"

namespace braggd::test {

inline Json pixel_sums() { return Json::parse(read_text(real_data() / "pixel_sums.json")); }

/// Decodes the frame on every device.
inline void check_pixel_sums(const Frame& frame, const Json& reference) {
  REQUIRE(Json{frame.format.size.height, frame.format.size.width} == reference["shape"]);
  for (const std::string& device : devices()) {
    REQUIRE(find_spots(lane_on(device), frame, plain_snapshot(frame.format.size)).fault.empty());
    const std::vector<std::uint8_t> bytes = lane_on(device).pixels(0);
    std::uint64_t flagged = 0;
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < bytes.size(); i += frame.format.pixel_bytes) {
      std::uint32_t value = 0;
      std::memcpy(&value, &bytes[i], frame.format.pixel_bytes);
      flagged += value == frame.format.all_ones() ? 1 : 0;
      sum += value == frame.format.all_ones() ? 0 : value;
    }
    CHECK(flagged == reference[reference.contains("all_ones") ? "all_ones" : "negative"]);
    CHECK(sum == reference["sum_of_others"]);
  }
}

}  // namespace braggd::test
