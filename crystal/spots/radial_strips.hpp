// Sorts an image's background into shells of 1/d. The geometry is calculated only at the ends of each strip
// of eight pixels, and interpolated between them. That misplaces a pixel by under a tenth of its width,
// unless it is within 80 pixels of the beam.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "crystal/spots/image_view.hpp"
#include "crystal/spots/threshold.hpp"
#include "model/experiment/panels.hpp"
#include "model/experiment/settings.hpp"
#include "model/results/radial_profile.hpp"

namespace braggd {

/// Strips begin at multiples of this, so that each lies in one word of a bitmap.
constexpr int radial_strip_px = 8;

/// What the strips of one panel share.
struct RadialPanel {
  Detector plane;
  PixelBox box;
  Vec3 beam, horizontal, vertical;  // unit vectors
  float shells_per_chord{};         // the chord is the length of the unit ray minus the unit beam
  float weight_mm3{};               // a pixel's solid angle is this over the cube of its distance
  RadialShells shells;

  [[nodiscard]] BRAGGD_HD int first_x() const { return box.x0 / radial_strip_px * radial_strip_px; }
  [[nodiscard]] BRAGGD_HD int strips_per_row() const { return (box.x1 - first_x()) / radial_strip_px + 1; }
};

inline std::vector<RadialPanel> radial_panels(const GeometryView& geometry, RadialShells shells) {
  const Vec3 horizontal = unit(cross({0, 1, 0}, geometry.beam));
  std::vector<RadialPanel> panels;
  const auto add = [&](const Detector& plane, const PixelBox& box) {
    panels.push_back({plane, box, geometry.beam, horizontal, cross(geometry.beam, horizontal),
                      1 / (geometry.wavelength * shells.width),
                      unit_radial_weight * square(distance_mm(geometry.detector)) * distance_mm(plane),
                      shells});
  };
  if (geometry.panels.empty())
    add(geometry.detector, whole_image({geometry.detector.width, geometry.detector.height}));
  for (const Panel& panel : geometry.panels) add(plane_of(geometry.detector, panel), panel.box);
  return panels;
}

struct StripEnd {
  float shell{};  // with its fraction
  float weight{};
};

/// At the left edge of pixel (x, y). Parallax is left out, as it is by other programs' radial profiles.
BRAGGD_INLINE StripEnd strip_end(const RadialPanel& panel, int x, int y) {
  constexpr float highest_weight = 65535;  // so that a weight, like the counts, has 16 bits
  const Vec3 position_mm =
      lab_position_mm(panel.plane, {static_cast<float>(x), static_cast<float>(y) + 0.5F});
  const float per_mm = 1 / norm(position_mm);
  const Vec3 ray = position_mm * per_mm;
  const float polarisation_factor = 1 - panel.shells.polarisation * square(dot(ray, panel.horizontal)) -
                                    (1 - panel.shells.polarisation) * square(dot(ray, panel.vertical));
  const float weight = panel.weight_mm3 * per_mm * square(per_mm) * polarisation_factor;
  const float shell = norm(ray - panel.beam) * panel.shells_per_chord;
  const auto beyond = static_cast<float>(2 * most_radial_shells);
  // Both comparisons also catch a NaN, so that the results can be converted to integers.
  return {shell < beyond ? shell : beyond, weight < highest_weight ? weight : highest_weight};
}

/// The weight of each of a strip's pixels.
BRAGGD_INLINE int strip_weight(StripEnd left, StripEnd right) {
  return static_cast<int>((left.weight + right.weight + 1) / 2);
}

/// The shell of pixel `i` of a strip. It is `shells` for a pixel beyond the last shell.
BRAGGD_INLINE int shell_in_strip(StripEnd left, StripEnd right, int i, int shells) {
  const float along = (static_cast<float>(i) + 0.5F) / radial_strip_px;
  return std::min(static_cast<int>(left.shell + (right.shell - left.shell) * along), shells);
}

/// A bit for each pixel of the strip from (x, y) that is on the panel, valid and in no spot.
BRAGGD_INLINE std::uint32_t background_of_strip(const ImageView& image, const PixelBox& panel, int x, int y) {
  constexpr std::uint32_t whole = (1U << radial_strip_px) - 1;
  return (image.background_bits(word_index(image.format.size, x, y)) >> (x % word_bits)) &
         (whole << std::max(panel.x0 - x, 0)) & (whole >> std::max(x + radial_strip_px - 1 - panel.x1, 0));
}

/// Calls `add(shell, counts, weight)` for each run of a strip's pixels that lie in one shell. Strips are
/// numbered along the panel's rows. A GPU takes one strip for each thread.
template <class Add>
BRAGGD_INLINE void sum_strip(const ImageView& image, const RadialPanel& panel, int strip, Add add) {
  const int x = panel.first_x() + strip % panel.strips_per_row() * radial_strip_px;
  const int y = panel.box.y0 + strip / panel.strips_per_row();
  const StripEnd left = strip_end(panel, x, y);
  const StripEnd right = strip_end(panel, x + radial_strip_px, y);
  const std::uint32_t usable = background_of_strip(image, panel.box, x, y);
  int shell = shell_in_strip(left, right, 0, panel.shells.count);
  int counts = 0, pixels = 0;
  for (int i = 0; i < radial_strip_px; ++i) {
    if (((usable >> i) & 1U) != 0) {
      counts += static_cast<int>(clipped_counts(image.value(x + i, y))) - image.response.zero_level;
      ++pixels;
    }
    const int next = i + 1 < radial_strip_px ? shell_in_strip(left, right, i + 1, panel.shells.count) : -1;
    if (next == shell) continue;
    if (pixels > 0 && shell < panel.shells.count) add(shell, counts, pixels * strip_weight(left, right));
    shell = next;
    counts = pixels = 0;
  }
}

}  // namespace braggd
