// The frames that web pages are displaying. A frame is decoded on the CPU, and only when its pixels are
// requested.
#pragma once

#include <deque>
#include <mutex>

#include "crystal/spots/image_view.hpp"
#include "model/experiment/geometry_json.hpp"
#include "model/results/series.hpp"

namespace braggd {

class Previews {
 public:
  static constexpr std::uint16_t masked_pixel = 65535;  // counts are clipped to one less
  static constexpr std::int64_t most_pixels = 1 << 22;  // in one reply; about a large screen's worth

  /// Keeps a preview among the latest few, and returns its description, with the `id` that `pixels` takes.
  Json show(const Preview& preview);

  /// The highest count in each square of `bin` × `bin` pixels, as 16-bit values. Throws std::out_of_range for
  /// a preview that is no longer kept, and InputError for a bad region.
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
