#include "crystal/symmetry/normalise.hpp"

#include <algorithm>

#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// Divides by the shell's mean, and returns that over the typical sigma.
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

}  // namespace

std::vector<Normalised> normalise(std::span<const Observation> observations, const Mat3& a_matrix) {
  constexpr std::size_t most_shells = 60;
  constexpr std::size_t fewest_a_shell = 100;
  constexpr float faintest_sigmas = 1.5F;
  std::vector<Normalised> all;
  for (const Observation& each : observations) {
    all.push_back({each.index, each.sweep, each.frame, norm(a_matrix * to_vector(each.index)), each.intensity,
                   square(each.sigma)});
  }
  std::ranges::stable_sort(all, {},
                           [](const Normalised& each) { return std::pair(each.sweep, each.inverse_d); });
  std::vector<Normalised> kept;
  for_each_run(std::span(all), &Normalised::sweep, [&](std::span<Normalised> sweep) {
    for_each_part(sweep, std::min(sweep.size() / fewest_a_shell, most_shells),
                  [&](std::span<Normalised> shell) {
                    if (divide_by_mean(shell) > faintest_sigmas)
                      kept.insert(kept.end(), shell.begin(), shell.end());
                  });
  });
  return kept;
}

void level_out(std::vector<Normalised>& intensities) {
  constexpr std::size_t shells_a_stretch = 3;
  constexpr std::size_t fewest_a_stretch = 600;
  std::ranges::stable_sort(intensities, {},
                           [](const Normalised& each) { return std::pair(each.sweep, each.frame); });
  for_each_run(std::span(intensities), &Normalised::sweep, [&](std::span<Normalised> sweep) {
    for_each_part(sweep, sweep.size() / fewest_a_stretch, [&](std::span<Normalised> stretch) {
      std::ranges::stable_sort(stretch, {}, &Normalised::inverse_d);
      for_each_part(stretch, shells_a_stretch, divide_by_mean);
    });
  });
}

}  // namespace braggd
