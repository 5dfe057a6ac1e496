// A batch of images in GPU memory, as the kernels see it.
#pragma once

#include <cstdint>

#include "crystal/spots/image_view.hpp"
#include "crystal/spots/saturation.hpp"
#include "model/results/spot.hpp"

namespace braggd::gpu {

/// What the kernels count for one image. `nodes` and `spots` keep counting after their lists are full, so
/// that the host knows how much to enlarge the lists.
struct ImageCounters {
  PixelTotals totals;
  int corrupt{};                 // nonzero if decoding failed; spot finding then skips the image
  int has_new_working_pixels{};  // nonzero if some valid pixel is not yet known to work
  int nodes{};                   // one for each spot pixel
  int spots{};
};

/// Each pointer is to the first image's data, which the other images' data follow.
struct Batch {
  ImageFormat format;
  int images{};
  std::size_t image_stride{};  // bytes
  std::uint8_t* pixels{};
  std::uint32_t* strong{};
  std::uint32_t* invalid{};
  std::uint32_t* in_spot{};
  ImageCounters* counters{};
  const std::uint32_t* masked{};  // `masked` and `working` are the mask's bitmaps, which all the images share
  const std::uint32_t* working{};
  SpotThresholds thresholds;
  std::span<const Panel> panels;  // only their boxes are used, which refinement does not change

  [[nodiscard]] BRAGGD_HD std::uint8_t* pixels_of(int image) const { return pixels + image * image_stride; }
  [[nodiscard]] BRAGGD_HD int first_word(int image) const { return image * word_count(format.size); }

  [[nodiscard]] BRAGGD_HD ImageView view(int image) const {
    return {pixels_of(image),
            format,
            {invalid + first_word(image), format.size},
            {in_spot + first_word(image), format.size},
            thresholds.response};
  }

  [[nodiscard]] BRAGGD_HD ThresholdedImage thresholded(int image) const {
    const ImageSize size = format.size;
    return {{strong + first_word(image), size},
            {invalid + first_word(image), size},
            {masked, size},
            {working, size},
            format.flags_overflow()};
  }
};

}  // namespace braggd::gpu
