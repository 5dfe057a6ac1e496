#include "crystal/integration/rocking_fit.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "crystal/integration/shoebox_slice.hpp"

namespace braggd {
namespace {

/// The log likelihood of how a curve's counts divide among its frames. A frame on which no spot was found may
/// have had up to `faint_counts`. Taking such a frame to have no counts would make weak data seem too sharp.
float curve_likelihood(const RockingCurve& curve, Vec3 offset_rad, const SpotWidths& widths) {
  // Added to every partiality, so that a stray spot far out in a tail cannot dominate the likelihood.
  constexpr float outlier_floor = 5e-4F;
  const float sigma = widths.sigma_frames(curve.crossing);
  const float centre = static_cast<float>(curve.crossing.frame) + dot(curve.response.frames, offset_rad);
  const auto partiality = [&](int frame) {
    const float main =
        (1 - widths.second_share) * partiality_on_frame(centre, sigma, widths.tail_share, frame);
    if (widths.second_share == 0) return main + outlier_floor;
    return main + outlier_floor +
           widths.second_share * partiality_on_frame(centre + dot(curve.response.frames, widths.split_rad),
                                                     sigma, widths.tail_share, frame);
  };
  float sum = 0;
  float counts = 0;
  float expected_sum = 0;
  float expected = 0;
  int previous_frame = std::numeric_limits<int>::min();
  for (const RockingCurve::Part& part : curve.parts) {
    if (part.is_stray) continue;
    if (std::exchange(previous_frame, part.frame) != part.frame)
      expected_sum += expected = partiality(part.frame);
    sum += part.counts * std::log(expected);
    counts += part.counts;
  }
  if (counts == 0) return 0;
  sum = sum / counts - std::log(expected_sum);
  for (const int frame : curve.blank_frames)
    sum -= std::log(1 + std::max(partiality(frame) / expected_sum - curve.faint_counts / counts, 0.0F));
  return sum;
}

double rocking_likelihood(std::span<const SectorCurves> sectors, const SpotWidths& widths) {
  double sum = 0;
  for (const SectorCurves& sector : sectors) {
    for (const RockingCurve& curve : sector.curves) sum += curve_likelihood(curve, sector.offset_rad, widths);
  }
  return sum;
}

/// A parameter's steps are the search's factors raised to `power`. The bounds are generous, and only keep a
/// fit to poor data from running away.
struct RockingParameter {
  float SpotWidths::*value;
  float power, least, most;
};

constexpr std::array rocking_parameters{
    RockingParameter{&SpotWidths::mosaic_rad, 1, 1e-4F, 0.05F},  // 0.006 to 2.9 degrees
    RockingParameter{&SpotWidths::point_sigma, 2, 1e-5F, 0.005F},
    RockingParameter{&SpotWidths::tail_share, 4, 0.005F, 0.4F}};

}  // namespace

// A coordinate search, which multiplies each parameter by factors ever closer to 1.
void fit_rocking_curve(std::span<const SectorCurves> sectors, bool is_rough, SpotWidths& widths) {
  constexpr int most_steps = 4;  // for each factor; the next sector's fit carries on from this one
  constexpr std::array factors{2.0F, 1.3F, 1.12F, 1.05F};
  double best = rocking_likelihood(sectors, widths);
  const auto climb = [&](const RockingParameter& parameter, float factor) {
    for (int step = 0; step < most_steps; ++step) {
      SpotWidths trial = widths;
      trial.*parameter.value = std::clamp(widths.*parameter.value * std::pow(factor, parameter.power),
                                          parameter.least, parameter.most);
      const double likelihood = rocking_likelihood(sectors, trial);
      if (likelihood <= best) return step > 0;
      widths = trial;
      best = likelihood;
    }
    return true;
  };
  for (const float factor : std::span(factors).last(is_rough ? factors.size() : 1)) {
    for (const RockingParameter& parameter : rocking_parameters) {
      if (!climb(parameter, factor)) climb(parameter, 1 / factor);
    }
  }
}

}  // namespace braggd
