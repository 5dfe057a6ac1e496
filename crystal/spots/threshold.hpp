// The dispersion threshold, pixel by pixel (Kabsch 2010, doi:10.1107/S0907444909047337; Winter et al. 2018,
// doi:10.1107/S2059798317017235). A pixel is strong if it is well above its window's mean, and the window
// varies more than Poisson noise would.
//
// The result is two bits for each pixel:
//                   strong  invalid
//   background        0        0
//   strong            1        0
//   masked/flagged    0        1
//   saturated         1        1
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/experiment/frame.hpp"
#include "model/results/spot.hpp"
#include "support/vector.hpp"

namespace braggd {

constexpr int window_radius = 5;  // pixels: a spot should fill only a small part of the window
constexpr int window_width = 2 * window_radius + 1;
constexpr float dispersion_sigmas = 6;  // DIALS's sigma_background, at its default

struct ValueLimits {
  std::uint32_t saturation{};  // the largest valid value, once it is decoded
  std::uint32_t first_flag{};  // values from this one up are the detector's flags, and not counts
};

/// Detectors use the two highest codes as flags. Signed pixels are read as unsigned, so their counts end at
/// half the range, where the highest positive value means overflow.
inline ValueLimits value_limits(const ImageFormat& format, std::uint32_t saturation) {
  const std::uint32_t first_flag = format.all_ones() - 1;
  const std::uint32_t overflowed = format.flags_overflow() ? first_flag : format.all_ones() / 2;
  return {std::min(saturation, overflowed - 1) + format.zero_level(), first_flag};
}

/// A pixel, packed so that one addition updates both a window's counts (bits 0 to 23) and its number of valid
/// pixels (bits 24 to 30).
using Sample = std::uint32_t;
constexpr Sample valid_sample = 1U << 24;
/// The top bit, so that in a sum it cannot carry into another field.
constexpr Sample saturated_sample = 1U << 31;
static_assert(window_width * window_width < 128, "a window's sums must fit their fields");

/// Counts are clipped to 16 bits, which no background reaches, so that a window's sum fits its field.
BRAGGD_HD inline std::uint32_t clipped_counts(std::uint32_t value) { return std::min(value, 0xFFFFU); }

BRAGGD_HD inline Sample to_sample(std::uint32_t value, bool masked, ValueLimits limits) {
  const Sample too_high = value < limits.first_flag ? saturated_sample : 0;
  const Sample sample = value <= limits.saturation ? valid_sample | clipped_counts(value) : too_high;
  return masked ? 0 : sample;
}

BRAGGD_HD inline std::uint32_t counts_in(Sample sum) { return sum & (valid_sample - 1); }
BRAGGD_HD inline std::uint32_t valid_in(Sample sum) { return (sum >> 24) & 0x7FU; }
BRAGGD_HD inline std::uint32_t counts_squared(Sample sample) { return square(counts_in(sample)); }

/// The variance that a window's photons and read noise give to the sum of its pixels.
BRAGGD_HD inline float expected_variance_of(Sample window, PixelResponse response) {
  const auto valid = static_cast<int>(valid_in(window));
  const int counts = std::max(static_cast<int>(counts_in(window)) - valid * response.zero_level, 0);
  return response.gain * static_cast<float>(counts) + square(response.read_noise) * static_cast<float>(valid);
}

/// value > mean + strong_sigmas * sqrt(gain * mean + read_noise^2), multiplied through so that nothing is
/// divided.
BRAGGD_HD inline bool stands_out(Sample pixel, Sample window, SpotThresholds thresholds) {
  const auto valid = static_cast<int>(valid_in(window));
  const auto counts = static_cast<int>(counts_in(window));
  const auto excess = static_cast<float>(std::max(valid * static_cast<int>(counts_in(pixel)) - counts, 0));
  return excess * excess > square(thresholds.strong_sigmas) * static_cast<float>(valid) *
                               expected_variance_of(window, thresholds.response);
}

/// No pixel of this many counts stands out from a window that has at least `window_counts`, however few of
/// its pixels are valid.
BRAGGD_HD inline std::uint32_t highest_plain_counts(std::uint32_t window_counts, SpotThresholds thresholds) {
  constexpr float against_rounding = 0.9999F;
  const PixelResponse response = thresholds.response;
  const float mean = static_cast<float>(window_counts) * (against_rounding / (window_width * window_width));
  const float variance = response.gain * std::max(mean - static_cast<float>(response.zero_level), 0.0F) +
                         square(response.read_noise);
  const float limit = mean + against_rounding * thresholds.strong_sigmas * std::sqrt(variance);
  return static_cast<std::uint32_t>(std::min(limit, static_cast<float>(clipped_counts(~0U))));
}

/// variance / (gain * mean + read_noise^2) > 1 + dispersion_sigmas * sqrt(2 / (n - 1)), for a window of n
/// valid pixels. This too is multiplied through.
BRAGGD_HD inline bool is_dispersed(Sample window, std::uint64_t sum_of_squares, PixelResponse response) {
  const std::int64_t valid = valid_in(window);
  const std::int64_t counts = counts_in(window);
  const std::int64_t scatter = valid * static_cast<std::int64_t>(sum_of_squares) - counts * counts;
  const auto degrees = static_cast<float>(valid - 1);
  return static_cast<float>(scatter) >
         expected_variance_of(window, response) * (degrees + dispersion_sigmas * std::sqrt(2 * degrees));
}

}  // namespace braggd
