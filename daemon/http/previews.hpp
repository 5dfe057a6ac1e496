// The frames that web pages are looking at. Each is decoded on the CPU, and only if its pixels are asked for.
#pragma once

#include <deque>
#include <mutex>

#include "crystal/spots/image_view.hpp"
#include "model/experiment/geometry_json.hpp"
#include "model/results/series.hpp"

namespace braggd {

class Previews {
 public:
  static constexpr std::uint16_t masked_pixel = 65535;
  static constexpr std::int64_t most_pixels = 1 << 22;

  /// Keeps it among the latest few, and describes it under the number by which its pixels can be had.
  Json show(const Preview& preview);

  /// The highest count in each square of `bin` pixels, in 16 bits. Throws std::out_of_range for a preview
  /// that is no longer kept, and InputError.
  std::string pixels(std::int64_t id, PixelBox box, int bin);

 private:
  struct Shown {
    std::int64_t id{};
    Preview preview;
    std::once_flag decoded;
    std::vector<std::uint8_t> pixels;
  };

  std::mutex mutex_;
  std::deque<std::shared_ptr<Shown>> shown_;  // latest first
};

}  // namespace braggd
