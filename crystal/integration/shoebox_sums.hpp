// One frame's share of one reflection. A pixel is stored under the height that the reflection's
// three-dimensional Gaussian has there, which loses about 1 % of the precision of keeping every pixel.
#pragma once

#include "crystal/integration/spot_ellipse.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// A decoded frame that has not been thresholded.
struct RawImageView {
  const void* pixels{};
  ImageFormat format;
  BitmapView masked, working;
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

  /// For a pixel that is not valid.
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

/// The share of a reflection that falls on one frame.
BRAGGD_HD inline float share_on_frame(float centre_frame, float sigma_frames, int frame) {
  const float per_frame = 1 / (std::numbers::sqrt2_v<float> * sigma_frames);
  const float start = static_cast<float>(frame) - centre_frame;
  return (std::erf((start + 1) * per_frame) - std::erf(start * per_frame)) / 2;
}

/// For a pixel at which the profile lies this many e-folds below its peak.
BRAGGD_HD inline int profile_level(float depth) {
  constexpr float levels_an_e_fold = 1 / 0.6F;
  return std::clamp(static_cast<int>(depth * levels_an_e_fold), 0, profile_levels - 1);
}

/// A predicted reflection as one frame sees it.
class Slice {
 public:
  BRAGGD_HD Slice(const ShoeboxPlanView& plan, int prediction, int frame)
      : plan_(plan),
        own_(plan.predictions[prediction]),
        ellipse_(own_.shape, own_.centre),
        frame_(frame),
        first_neighbour_(plan.first_neighbour[prediction]),
        end_neighbour_(plan.first_neighbour[prediction + 1]),
        share_(share_on_frame(own_.frame, own_.sigma_frames, frame)) {
    // On ice a pixel keeps its level from frame to frame, so that the flanks' counts can stand for it.
    const float most =
        share_on_frame(own_.frame, own_.sigma_frames, static_cast<int>(std::floor(own_.frame)));
    if (own_.flank == 0) depth_ = std::log(most / std::max(share_, 1e-9F));
  }

  [[nodiscard]] BRAGGD_HD const SpotEllipse& ellipse() const { return ellipse_; }
  [[nodiscard]] BRAGGD_HD float share() const { return share_; }
  [[nodiscard]] BRAGGD_HD bool is_flank() const { return frame_ < own_.first || frame_ > own_.last; }

  [[nodiscard]] BRAGGD_HD int level(float sigmas_squared) const {
    return profile_level(sigmas_squared / 2 + depth_);
  }

  /// The neighbours' profiles at a pixel, if each were as strong as this reflection.
  [[nodiscard]] BRAGGD_HD float others_at(int x, int y) const {
    float sum = 0;
    for (int i = first_neighbour_; i < end_neighbour_; ++i) {
      const PredictedReflection& other = plan_.predictions[plan_.neighbours[i]];
      if (frame_ < other.first || frame_ > other.last) continue;
      const SpotEllipse ellipse(other.shape, other.centre);
      if (const float distance = ellipse.sigmas_squared(x, y); distance < square(ring_inner_radius))
        sum += share_on_frame(other.frame, other.sigma_frames, frame_) * std::exp(-distance / 2);
    }
    return sum;
  }

 private:
  ShoeboxPlanView plan_;
  const PredictedReflection& own_;
  SpotEllipse ellipse_;
  int frame_, first_neighbour_, end_neighbour_;
  float share_;
  float depth_{};  // e-folds below its fullest frame
};

/// A neighbour's profile under this counts as none.
constexpr float negligible_profile = 3e-4F;

BRAGGD_HD inline void add_signal_pixel(const RawImageView& image, const Slice& slice, int x, int y,
                                       ShoeboxSums& sums) {
  constexpr float tolerable_overlap = 0.03F;  // of its own profile
  const float distance = slice.ellipse().sigmas_squared(x, y);
  if (distance > square(signal_radius)) return;
  ProfileLevel& level = sums.levels[slice.level(distance)];
  if (slice.is_flank()) {
    if (!image.is_valid(x, y) || slice.others_at(x, y) > negligible_profile) return;
    level.flank_counts += static_cast<float>(image.value(x, y));
    level.flank_pixels += 1;
    return;
  }
  const float height = slice.share() * std::exp(-distance / 2);
  sums.whole_profile += height;
  if (!image.is_valid(x, y)) {
    sums.flags |= image.is_saturated(x, y) ? has_saturated_pixels : has_masked_pixels;
  } else if (slice.others_at(x, y) > tolerable_overlap * height + negligible_profile) {
    sums.flags |= has_overlap;
  } else {
    level.counts += static_cast<float>(image.value(x, y));
    level.pixels += 1;
    level.profile += height;
  }
}

/// `part` is spread over the team. Only its first member touches `total`.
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

/// Adds what the image holds of the plan's predicted reflection number `predicted reflection`.
template <class Team>
BRAGGD_HD void add_slice(const RawImageView& image, const ShoeboxPlanView& plan, int prediction,
                         ShoeboxSums& total) {
  if (plan.predictions[prediction].sweep < 0 || !plan.predictions[prediction].is_on(image.frame)) return;
  const Slice slice(plan, prediction, image.frame);
  const SpotEllipse& ellipse = slice.ellipse();
  ShoeboxSums sums;
  for_each_pixel<Team>(ellipse.box(signal_radius),
                       [&](int x, int y) { add_signal_pixel(image, slice, x, y, sums); });
  if (!slice.is_flank()) {
    const LocalBackground ring =
        local_background<Team>(image, ellipse.box(fitted_ring_outer_radius), [&](int x, int y) {
          const float distance = ellipse.sigmas_squared(x, y);
          return distance > square(ring_inner_radius) && distance <= square(fitted_ring_outer_radius) &&
                 slice.others_at(x, y) <= negligible_profile;
        });
    if (Team::rank() == 0) {
      sums.ring_pixels = static_cast<float>(ring.pixels);
      sums.ring_counts = ring.mean * sums.ring_pixels;
      sums.partiality = slice.share();
    }
  }
  add_sums<Team>(total, sums);
}

}  // namespace braggd
