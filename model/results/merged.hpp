// What scaling and merging make of some datasets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/results/observation.hpp"

namespace braggd {

/// Friedel mates count as one reflection, except in `cc_anomalous`. Systematic absences are left out.
struct ShellStatistics {
  double d_max{}, d_min{};  // angstrom
  std::int64_t observations{}, unique{};
  double completeness{};  // 0 to 1
  std::optional<double> multiplicity, i_over_sigma, r_merge, r_meas, r_pim, r_split, cc_half, cc_star,
      cc_anomalous;
};

struct Statistics {
  ShellStatistics overall;
  ShellStatistics to_resolution;  // as far as the resolution estimate
  std::vector<ShellStatistics> shells;
};

/// An observation's variance is `poisson` times its counting variance, plus `systematic` times its
/// intensity squared. Friedel mates differ with a variance of `anomalous` times that square.
struct ErrorModel {
  float poisson = 1;
  float systematic = 0.0025F;
  float anomalous = 0.0025F;
};

struct Twinning {
  double mean_l{};  // 0.5 if untwinned, 0.375 for a perfect twin
  double fraction{};
  bool suspected{};
  bool ruled_out{};  // neither holds while there are too few reflections to tell
};

enum class Signal { unknown, absent, present };

/// Whether repeated observations agree better than chance.
struct RepeatAgreement {
  Signal signal{};
  std::int64_t reflections{};  // those of lowest resolution that were measured twice or more
  std::optional<double> cc;    // between their half sets, with the fall-off with resolution taken out

  /// Sound data are above 0.9. Decisions, and the test for twinning, need more than mere signal.
  [[nodiscard]] bool is_poor() const { return signal == Signal::absent || cc.value_or(1) < 0.7; }
  [[nodiscard]] bool is_sound() const { return signal == Signal::present && !is_poor(); }
};

/// How far the data go towards the targets. If they are anomalous, the mates count apart.
struct Coverage {
  double resolution{};  // angstrom: the target's, or else as far as the data go, up to the detector's edge
  std::int64_t possible{};
  double completeness{}, multiplicity{};
  bool enough{};
  bool as_if_twinned{};  // twinning is not ruled out, so the targets must be met in a twin's lower group
  std::optional<std::int64_t>
      frame;  // of a rotation: the one with which they are enough. It may be yet to come
};

struct SerialReport {
  std::int64_t crystals{}, rejected{};   // merged, and left out since they do not fit
  std::vector<std::string> ambiguities;  // the other ways of indexing, as operators on the merged indices
};

struct MergeReport {
  std::string space_group;
  std::vector<std::string> alternatives;
  bool laue_group_settled{};  // the data have signal, and no other Laue group comes near
  Bravais bravais{};
  Cell cell{};
  double resolution{};  // angstrom, where CC1/2 falls to 0.3
  Statistics statistics;
  ErrorModel errors;
  RepeatAgreement agreement;
  std::optional<Twinning> twinning;
  int sweeps{};
  int sweeps_left_out{};  // since their cells differ
  std::int64_t rejected{};
  std::optional<SerialReport> serial;
  Coverage coverage;
  double share = 1;  // of the reflections that these figures are from; under 1 only while a series runs
};

struct Intensity {
  float value{}, sigma{};  // a sigma of 0: not measured
};

struct MergedReflection {
  Miller index;
  Intensity mean, plus, minus;
  int free_flag{};
};

/// A frame's intensities are `scale * exp(-b_factor / (2 d^2))` times the merged ones.
struct FrameScale {
  float scale = 1;
  float b_factor{};  // square angstrom
};

struct ScaledSweep {
  Sweep sweep;                  // its `a_matrix` is that of the merged indices
  int dataset{}, place{};       // which dataset's, and which of its sweeps
  Mat3 merged_cb_op;            // in terms of its own in that dataset
  std::int64_t batch_offset{};  // a frame's batch number is its own, plus this
  std::vector<FrameScale> scales;
};

struct MergedData {
  MergeReport report;
  float wavelength{};  // angstrom
  std::vector<ScaledSweep> sweeps;
  std::vector<MergedReflection> reflections;  // by index, in the asymmetric unit
  Stored<Observation> observations;  // scaled, without outliers, in the merged indices but not reduced

  /// Of one dataset's frames, from `first_frame` to the end of its last sweep. A frame with none has a scale
  /// of 0.
  [[nodiscard]] std::vector<FrameScale> scales_of(int dataset, std::int64_t first_frame) const {
    std::vector<FrameScale> scales;
    for (const ScaledSweep& each : sweeps) {
      if (each.dataset != dataset) continue;
      scales.resize(each.sweep.first_frame - first_frame, {0, 0});
      scales.insert(scales.end(), each.scales.begin(), each.scales.end());
    }
    return scales;
  }
};

}  // namespace braggd
