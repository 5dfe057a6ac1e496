// The table of merging statistics, and the resolution that it shows.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/results/merged.hpp"

namespace braggd {

/// The half-set correlation at low resolution that noise can reach. Outlier rejection makes even unrelated
/// observations of a rotation correlate, by up to 0.4. The limit for stills is lower, because their outliers
/// are not rejected, and because a few real stills correlate little better than 0.4.
constexpr double noise_cc_of_sweeps = 0.5;
constexpr double noise_cc_of_stills = 0.3;

class StatisticsTable {
 public:
  void add(float inverse_d, Intensity mean, const Agreement& agreement);
  /// Call after the last `add`, and before asking for any statistic or resolution, for which the table must
  /// not be empty. `possible` holds the 1/d of every reflection that could have been observed.
  void finish(std::vector<float> possible);

  [[nodiscard]] bool empty() const { return reflections_.empty(); }
  /// The largest 1/d that was added, in 1/angstrom.
  [[nodiscard]] float max_inverse_d() const { return max_inverse_d_; }

  /// In angstrom: as far as CC1/2 stays above 0.3, or I/sigma above 1 where too few are measured twice.
  [[nodiscard]] double resolution() const;

  /// In angstrom: as far as I/sigma stays above `sigmas`.
  [[nodiscard]] double resolution_at(double sigmas) const;

  /// In angstrom: as far as the anomalous differences of two half sets correlate. Empty if they do nowhere.
  [[nodiscard]] std::optional<double> anomalous_resolution() const;
  /// Tests for signal, which is present if the half-set correlation is significantly above `noise_cc`.
  [[nodiscard]] RepeatAgreement agreement(double noise_cc) const;

  [[nodiscard]] Statistics statistics() const;
  /// The statistics of the reflections with `from` < 1/d <= `to`.
  [[nodiscard]] ShellStatistics shell(double from, double to) const;

 private:
  struct Unique : Agreement {
    float inverse_d{};
    float i_over_sigma{}, sigma{};
  };

  template <class HasSignal>
  [[nodiscard]] double last_with_signal(HasSignal has_signal) const;

  std::vector<Unique> reflections_;  // once finished, by resolution
  std::shared_ptr<std::vector<Agreement>> as_added_ = std::make_shared<std::vector<Agreement>>();
  std::vector<float> possible_;
  float max_inverse_d_{};
};

}  // namespace braggd
