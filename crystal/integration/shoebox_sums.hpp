// Sums one frame's pixels of one shoebox. Pixels are pooled into levels, by the height of the reflection's
// three-dimensional Gaussian at each. That loses about 1 % of the precision of keeping every pixel.
#pragma once

#include "crystal/integration/spot_ellipse.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// A decoded frame that has not been thresholded.
struct RawImageView {
  const void* pixels{};
  ImageFormat format;
  BitmapView masked, working;  // as in PixelMask
  std::uint32_t saturation{};  // the largest valid count
  int frame{};

  [[nodiscard]] BRAGGD_HD std::uint32_t value(int x, int y) const {
    return pixel_value(pixels, format, x, y);
  }
  [[nodiscard]] BRAGGD_HD bool is_valid(int x, int y) const {
    return is_inside(format.size, x, y) && !masked.at(x, y) && value(x, y) <= saturation;
  }
  [[nodiscard]] BRAGGD_HD std::uint32_t background_bits(int word) const { return ~masked.words[word]; }
  [[nodiscard]] BRAGGD_HD std::uint32_t highest_valid() const { return saturation; }

  /// Whether an invalid pixel is saturated, as opposed to masked or dead.
  [[nodiscard]] BRAGGD_HD bool is_saturated(int x, int y) const {
    return working.at(x, y) && !masked.at(x, y) &&
           (format.flags_overflow() || value(x, y) != format.all_ones());
  }
};

/// A ShoeboxPlan in host or GPU memory.
struct ShoeboxPlanView {
  const PredictedReflection* predictions{};
  const int* first_neighbour{};
  const int* neighbours{};
};

/// The fraction of a Gaussian rocking curve that falls on one frame.
BRAGGD_HD inline float partiality_on_frame(float centre_frame, float sigma_frames, int frame) {
  const float per_frame = 1 / (std::numbers::sqrt2_v<float> * sigma_frames);
  const float start = static_cast<float>(frame) - centre_frame;
  return (std::erf((start + 1) * per_frame) - std::erf(start * per_frame)) / 2;
}

/// The level of a pixel at which the profile is exp(-depth) times its peak.
BRAGGD_HD inline int profile_level(float depth) {
  // At 0.6 e-folds each, the levels span the 5.4 e-folds from the peak out to `signal_radius`.
  constexpr float levels_per_e_fold = 1 / 0.6F;
  return std::clamp(static_cast<int>(depth * levels_per_e_fold), 0, profile_levels - 1);
}

/// The part of a predicted reflection's shoebox that lies on one frame.
class ShoeboxSlice {
 public:
  BRAGGD_HD ShoeboxSlice(const ShoeboxPlanView& plan, int prediction, int frame)
      : plan_(plan),
        own_(plan.predictions[prediction]),
        ellipse_(own_.shape, own_.centre),
        frame_(frame),
        first_neighbour_(plan.first_neighbour[prediction]),
        end_neighbour_(plan.first_neighbour[prediction + 1]),
        partiality_(partiality_on_frame(own_.frame, own_.sigma_frames, frame)) {
    constexpr float least_partiality = 1e-9F;  // keeps the logarithm finite
    // On an ice ring, a pixel keeps the same level on every frame, so that its counts on the flanking frames
    // can serve as that level's background.
    const float peak_partiality =
        partiality_on_frame(own_.frame, own_.sigma_frames, static_cast<int>(std::floor(own_.frame)));
    if (own_.flank == 0) depth_ = std::log(peak_partiality / std::max(partiality_, least_partiality));
  }

  [[nodiscard]] BRAGGD_HD const SpotEllipse& ellipse() const { return ellipse_; }
  [[nodiscard]] BRAGGD_HD float partiality() const { return partiality_; }
  /// Whether the frame lies just before or after the signal. Such flanking frames are read only for a
  /// reflection on an ice ring, to give its background.
  [[nodiscard]] BRAGGD_HD bool is_flank() const { return frame_ < own_.first || frame_ > own_.last; }

  [[nodiscard]] BRAGGD_HD int level(float sigmas_squared) const {
    return profile_level(sigmas_squared / 2 + depth_);
  }

  /// The sum of the neighbours' profiles at a pixel, as if each neighbour were as strong as this reflection.
  [[nodiscard]] BRAGGD_HD float neighbours_at(int x, int y) const {
    float sum = 0;
    for (int i = first_neighbour_; i < end_neighbour_; ++i) {
      const PredictedReflection& other = plan_.predictions[plan_.neighbours[i]];
      if (frame_ < other.first || frame_ > other.last) continue;
      const SpotEllipse ellipse(other.shape, other.centre);
      if (const float sigmas_squared = ellipse.sigmas_squared(x, y);
          sigmas_squared < square(ring_inner_radius))
        sum += partiality_on_frame(other.frame, other.sigma_frames, frame_) * std::exp(-sigmas_squared / 2);
    }
    return sum;
  }

 private:
  ShoeboxPlanView plan_;
  const PredictedReflection& own_;
  SpotEllipse ellipse_;
  int frame_, first_neighbour_, end_neighbour_;
  float partiality_;
  float depth_{};  // ln(partiality on the peak frame / partiality on this frame); 0 on an ice ring
};

/// A neighbour's profile below this height, where a whole reflection's peak is 1, is ignored. Empirical: a
/// lower value leaves crowded patterns with too few background pixels.
constexpr float negligible_profile = 3e-4F;

/// Adds a pixel to its level if it is in the signal ellipse and usable. A lost signal pixel sets a flag.
BRAGGD_HD inline void add_signal_pixel(const RawImageView& image, const ShoeboxSlice& slice, int x, int y,
                                       ShoeboxSums& sums) {
  // The neighbours' profile as a fraction of the reflection's own. More would bias the intensity, and less
  // would discard more pixels.
  constexpr float tolerable_overlap = 0.03F;
  const float sigmas_squared = slice.ellipse().sigmas_squared(x, y);
  if (sigmas_squared > square(signal_radius)) return;
  ProfileLevel& level = sums.levels[slice.level(sigmas_squared)];
  if (slice.is_flank()) {
    if (!image.is_valid(x, y) || slice.neighbours_at(x, y) > negligible_profile) return;
    level.flank_counts += static_cast<float>(image.value(x, y));
    level.flank_pixels += 1;
    return;
  }
  const float height = slice.partiality() * std::exp(-sigmas_squared / 2);
  sums.whole_profile += height;
  if (!image.is_valid(x, y)) {
    sums.flags |= image.is_saturated(x, y) ? has_saturated_pixels : has_masked_pixels;
  } else if (slice.neighbours_at(x, y) > tolerable_overlap * height + negligible_profile) {
    sums.flags |= has_overlap;
  } else {
    level.counts += static_cast<float>(image.value(x, y));
    level.pixels += 1;
    level.profile += height;
  }
}

/// Adds every team member's `part` to `total`. A `Team` is the threads that share one shoebox: a warp on a
/// GPU, and a single thread on the CPU. Only the first member writes to `total`.
template <class Team>
BRAGGD_HD void add_sums(ShoeboxSums& total, const ShoeboxSums& part) {
  const auto add = [](float& to, float value) {
    value = Team::sum(value);
    if (Team::rank() == 0) to += value;
  };
  for (int i = 0; i < profile_levels; ++i) {
    add(total.levels[i].counts, part.levels[i].counts);
    add(total.levels[i].pixels, part.levels[i].pixels);
    add(total.levels[i].profile, part.levels[i].profile);
    add(total.levels[i].flank_counts, part.levels[i].flank_counts);
    add(total.levels[i].flank_pixels, part.levels[i].flank_pixels);
  }
  add(total.ring_counts, part.ring_counts);
  add(total.ring_pixels, part.ring_pixels);
  add(total.whole_profile, part.whole_profile);
  add(total.partiality, part.partiality);
  const int flags = Team::any_bits(part.flags);
  if (Team::rank() == 0) total.flags |= flags;
}

/// Adds this image's part of the shoebox of `plan.predictions[prediction]` to `total`.
template <class Team>
BRAGGD_HD void add_slice(const RawImageView& image, const ShoeboxPlanView& plan, int prediction,
                         ShoeboxSums& total) {
  // A negative sweep marks a reflection of another lattice, which is predicted only as a neighbour.
  if (plan.predictions[prediction].sweep < 0 || !plan.predictions[prediction].is_on(image.frame)) return;
  const ShoeboxSlice slice(plan, prediction, image.frame);
  const SpotEllipse& ellipse = slice.ellipse();
  ShoeboxSums sums;
  for_each_pixel<Team>(ellipse.box(signal_radius),
                       [&](int x, int y) { add_signal_pixel(image, slice, x, y, sums); });
  if (!slice.is_flank()) {
    const LocalBackground ring =
        local_background<Team>(image, ellipse.box(rotation_ring_outer_radius), [&](int x, int y) {
          const float sigmas_squared = ellipse.sigmas_squared(x, y);
          return sigmas_squared > square(ring_inner_radius) &&
                 sigmas_squared <= square(rotation_ring_outer_radius) &&
                 slice.neighbours_at(x, y) <= negligible_profile;
        });
    if (Team::rank() == 0) {
      sums.ring_pixels = static_cast<float>(ring.pixels);
      sums.ring_counts = ring.mean * sums.ring_pixels;
      sums.partiality = slice.partiality();
    }
  }
  add_sums<Team>(total, sums);
}

}  // namespace braggd
