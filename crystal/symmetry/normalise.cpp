#include "crystal/symmetry/normalise.hpp"

#include <algorithm>

#include "crystal/numerics/radix_order.hpp"
#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// Divides the intensities by the shell's mean, and returns <I> / <sigma>. If the mean is not positive, it
/// changes nothing and returns 0.
float divide_by_mean(std::span<Normalised> shell) {
  double sum = 0;
  double sigmas = 0;
  for (const Normalised& each : shell) {
    sum += each.value;
    sigmas += std::sqrt(each.variance);
  }
  if (!(sum > 0)) return 0;
  const auto factor = static_cast<float>(static_cast<double>(shell.size()) / sum);
  for (Normalised& each : shell) {
    each.value *= factor;
    each.variance *= square(factor);
  }
  return static_cast<float>(sum / sigmas);
}

std::vector<Normalised> sorted_by_sweep_and(float Normalised::*field,
                                            std::span<const Normalised> intensities) {
  return radix_sorted(intensities, [=](const Normalised& each) {
    return static_cast<std::uint64_t>(each.sweep) << 32 | radix_key(each.*field);
  });
}

}  // namespace

std::vector<Normalised> normalise(std::span<const Observation> observations, const Mat3& a_matrix) {
  constexpr std::size_t most_shells = 60;        // enough to follow the fall-off with resolution
  constexpr std::size_t fewest_per_shell = 100;  // observations: they give the mean to about 10 %
  constexpr float least_i_over_sigma = 1.5F;     // a weaker shell adds more noise than signal
  std::vector<Normalised> all;
  all.reserve(observations.size());
  for (const Observation& each : observations) {
    all.push_back({.index = each.index,
                   .sweep = each.sweep,
                   .frame = each.frame,
                   .inverse_d = norm(a_matrix * to_vector(each.index)),
                   .value = each.intensity,
                   .variance = square(each.sigma)});
  }
  all = sorted_by_sweep_and(&Normalised::inverse_d, all);
  std::vector<Normalised> kept;
  kept.reserve(all.size());
  for_each_run(std::span(all), &Normalised::sweep, [&](std::span<Normalised> sweep) {
    for_each_part(sweep, std::min(sweep.size() / fewest_per_shell, most_shells),
                  [&](std::span<Normalised> shell) {
                    if (divide_by_mean(shell) > least_i_over_sigma)
                      kept.insert(kept.end(), shell.begin(), shell.end());
                  });
  });
  return kept;
}

void level_out(std::vector<Normalised>& intensities) {
  constexpr std::size_t shells_per_range = 3;    // enough to follow a change of B factor
  constexpr std::size_t fewest_per_range = 600;  // observations: they give each shell's mean to about 7 %
  intensities = sorted_by_sweep_and(&Normalised::frame, intensities);
  for_each_run(std::span(intensities), &Normalised::sweep, [&](std::span<Normalised> sweep) {
    for_each_part(sweep, sweep.size() / fewest_per_range, [&](std::span<Normalised> frame_range) {
      std::ranges::copy(sorted_by_sweep_and(&Normalised::inverse_d, frame_range), frame_range.begin());
      for_each_part(frame_range, shells_per_range, divide_by_mean);
    });
  });
}

}  // namespace braggd
