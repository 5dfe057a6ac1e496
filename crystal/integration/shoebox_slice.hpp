// A reflection's modelled profile on one frame. The profile is a Gaussian on the detector times a rocking
// curve, or the sum of two such if the crystal is split. A pixel's depth is -ln(its height / the peak's).
#pragma once

#include <numbers>

#include "crystal/integration/spot_ellipse.hpp"
#include "crystal/numerics/exponential.hpp"

namespace braggd {

/// A rocking curve is a Gaussian core, plus tails that are a Gaussian this many times as wide.
constexpr float rocking_tail_width = 2.5F;

/// The fraction of a rocking curve that falls on one frame.
BRAGGD_HD inline float partiality_on_frame(float centre_frame, float sigma_frames, float tail_share,
                                           int frame) {
  const float start = static_cast<float>(frame) - centre_frame;
  const auto gaussian = [&](float sigma) {
    const float per_frame = 1 / (std::numbers::sqrt2_v<float> * sigma);
    return (std::erf((start + 1) * per_frame) - std::erf(start * per_frame)) / 2;
  };
  return (1 - tail_share) * gaussian(sigma_frames) + tail_share * gaussian(rocking_tail_width * sigma_frames);
}

/// Where a spot lies on a frame, relative to its position at the centre of its rocking curve.
BRAGGD_HD inline PixelPosition slide_on_frame(PixelPosition slide_px, float centre_frame, float sigma_frames,
                                              int frame) {
  // A frame's counts come from nearer to the curve's centre than the frame's middle. 1/12 is its variance.
  const float frames = (static_cast<float>(frame) + 0.5F - centre_frame) * square(sigma_frames) /
                       (square(sigma_frames) + 1.0F / 12);
  return {slide_px.x * frames, slide_px.y * frames};
}

/// The level that pools the pixels at a depth. The inner levels hold most of the counts, and are thinner.
BRAGGD_INLINE int profile_level(float depth) {
  constexpr float inner_level_depth = 0.6F;  // the outer levels are twice as deep
  constexpr float inner_levels = 6;
  const float steps = depth / inner_level_depth;
  return std::clamp(static_cast<int>(std::min(steps, (steps + inner_levels) / 2)), 0, profile_levels - 1);
}

enum class SliceRole { none, signal, flank };

struct ShoeboxSlice {
  /// One piece of the crystal.
  struct Peak {
    PixelPosition centre;
    float height{};         // on this frame, where the reflection's peak is 1
    float reach_squared{};  // in sigmas; further out the piece is too faint to disturb a neighbour
  };

  SliceRole role{};
  Covariance shape, inverse_shape;
  Peak main, second;  // `second` has no height if the crystal is whole
  float partiality{};

  [[nodiscard]] BRAGGD_HD bool is_split() const { return second.height > 0; }

  [[nodiscard]] BRAGGD_HD float sigmas_squared(const Peak& peak, int x, int y) const {
    return quadratic(inverse_shape, static_cast<float>(x) + 0.5F - peak.centre.x,
                     static_cast<float>(y) + 0.5F - peak.centre.y);
  }

  /// The squared distance of a pixel's centre from the nearer peak, in sigmas.
  [[nodiscard]] BRAGGD_HD float sigmas_squared(int x, int y) const {
    return is_split() ? std::min(sigmas_squared(main, x, y), sigmas_squared(second, x, y))
                      : sigmas_squared(main, x, y);
  }

  [[nodiscard]] BRAGGD_HD static float height_of(const Peak& peak, float sigmas_squared) {
    return peak.height * exp_of_minus(sigmas_squared / 2);
  }

  [[nodiscard]] BRAGGD_HD float height_at(int x, int y) const {
    const auto of = [&](const Peak& peak) { return height_of(peak, sigmas_squared(peak, x, y)); };
    return is_split() ? of(main) + of(second) : of(main);
  }

  /// Whether this reflection's counts may disturb a neighbour that uses the pixel.
  [[nodiscard]] BRAGGD_HD bool covers(int x, int y) const {
    return role == SliceRole::signal && (sigmas_squared(main, x, y) < main.reach_squared ||
                                         (is_split() && sigmas_squared(second, x, y) < second.reach_squared));
  }

  [[nodiscard]] BRAGGD_HD PixelBox box(float sigmas) const {
    const PixelBox a = ellipse_box(shape, main.centre, sigmas);
    const PixelBox b = is_split() ? ellipse_box(shape, second.centre, sigmas) : a;
    return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
  }
};

BRAGGD_HD inline ShoeboxSlice still_slice(Covariance shape, PixelPosition centre, ShoeboxRadii radii) {
  return {SliceRole::signal, shape, inverse(shape), {centre, 1, square(radii.ring_inner)}, {}, 1};
}

/// A flanking frame stands in for one of the signal frames, and is pooled by that frame's profile. Each level
/// then has the same pixels in its background as in its signal. The frames nearest to the peak have their
/// turn first, since a flank may be short.
BRAGGD_HD inline int signal_frame_for(const PredictedReflection& own, int frame) {
  if (frame >= own.first && frame <= own.last) return frame;
  const int frames = own.last - own.first + 1;
  const int turn = (frame < own.first ? own.first - frame - 1 : frame - own.last - 1) % frames;
  const int from_peak = turn % 2 == 0 ? -turn / 2 : (turn + 1) / 2;
  const int peak = std::clamp(static_cast<int>(std::floor(own.frame)), own.first, own.last);
  return own.first + (peak - own.first + from_peak + frames) % frames;
}

BRAGGD_HD inline ShoeboxSlice slice_of(const PredictedReflection& own, int frame, ShoeboxRadii radii) {
  constexpr float least_height = 1e-9F;     // keeps the logarithm finite
  constexpr float deepest_disturbance = 9;  // at this depth, the profile is 0.01 % of its peak
  if (own.sigma_frames == 0) return still_slice(own.shape, own.centre, radii);
  if (frame < own.first - own.flank || frame > own.last + own.flank) return {};
  const int signal_frame = signal_frame_for(own, frame);
  const SecondPiece& second = own.second;
  const auto main_on = [&](int number) {
    return (1 - second.share) * partiality_on_frame(own.frame, own.sigma_frames, own.tail_share, number);
  };
  const auto second_on = [&](int number) {
    return second.share == 0 ? 0
                             : second.share * partiality_on_frame(own.frame + second.shift_frames,
                                                                  own.sigma_frames, own.tail_share, number);
  };
  const Covariance inverse_shape = inverse(own.shape);
  const int peak_frame = static_cast<int>(std::floor(own.frame));
  const float peak =
      main_on(peak_frame) +
      second_on(peak_frame) * std::exp(-quadratic(inverse_shape, second.shift_px.x, second.shift_px.y) / 2);
  const auto peak_at = [&](PixelPosition shift_px, float shift_frames, float partiality) {
    const PixelPosition slide =
        slide_on_frame(own.slide_px, own.frame + shift_frames, own.sigma_frames, signal_frame);
    const float height = std::max(partiality / peak, least_height);
    return ShoeboxSlice::Peak{
        {own.centre.x + shift_px.x + slide.x, own.centre.y + shift_px.y + slide.y},
        height,
        std::min(2 * (deepest_disturbance + std::log(height)), square(radii.ring_inner))};
  };
  const float main_part = main_on(signal_frame);
  const float second_part = second_on(signal_frame);
  return {
      frame == signal_frame ? SliceRole::signal : SliceRole::flank,
      own.shape,
      inverse_shape,
      peak_at({}, 0, main_part),
      second.share > 0 ? peak_at(second.shift_px, second.shift_frames, second_part) : ShoeboxSlice::Peak{},
      main_part + second_part};
}

/// The distance between a still's spot and its next flank, in pixels. It lets their signal ellipses just
/// touch.
BRAGGD_HD inline float flank_step_px(const PredictedReflection& own, ShoeboxRadii radii) {
  return 2 * radii.signal * std::sqrt(std::max(own.shape.xx, own.shape.yy));
}

}  // namespace braggd
