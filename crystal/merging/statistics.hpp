// The table of merging statistics, and the resolution that it shows.
#pragma once

#include <span>
#include <vector>

#include "model/results/merged.hpp"

namespace braggd {

/// How well the observations of one unique reflection agree.
struct Agreement {
  std::int64_t observations{};
  float deviations{}, intensities{};  // summed over them
  std::optional<std::array<float, 2>> halves,
      anomalous_halves;  // of a random half of them, and of the others
};

/// The CC at low resolution that noise can reach. Rejecting a rotation's outliers makes even unrelated
/// observations agree, by up to 0.4. A few real stills agree little better than that, and none is rejected.
constexpr double noise_cc_of_sweeps = 0.5;
constexpr double noise_cc_of_stills = 0.3;

class StatisticsTable {
 public:
  void add(float inverse_d, Intensity mean, const Agreement& agreement);
  /// Call once all are added, with the 1/d of every reflection that could have been.
  void finish(std::vector<float> possible);

  [[nodiscard]] bool empty() const { return reflections_.empty(); }
  [[nodiscard]] float reach() const { return reach_; }

  /// In angstrom: as far as CC1/2 stays above 0.3, or I/sigma above 1 where too few are measured twice.
  [[nodiscard]] double resolution() const;

  /// In angstrom: as far as I/sigma stays above `sigmas`.
  [[nodiscard]] double resolution_at(double sigmas) const;

  /// There is signal if the CC is above `noise_cc`.
  [[nodiscard]] RepeatAgreement agreement(double noise_cc) const;

  [[nodiscard]] Statistics statistics() const;
  /// Those with 1/d above `from`, up to `to`.
  [[nodiscard]] ShellStatistics shell(double from, double to) const;

 private:
  struct Unique : Agreement {
    float inverse_d{};
    float i_over_sigma{};
  };

  template <class HasSignal>
  [[nodiscard]] double last_with_signal(HasSignal has_signal) const;

  std::vector<Unique> reflections_;  // once finished, by resolution
  std::vector<float> possible_;
  float reach_{};
};

}  // namespace braggd
