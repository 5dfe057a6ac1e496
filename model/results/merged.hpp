// The results of scaling and merging: statistics, scales and merged intensities.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/results/observation.hpp"
#include "model/results/pathologies.hpp"

namespace braggd {

/// Friedel mates count as one reflection, except in `cc_anomalous`. Systematic absences are left out.
struct ShellStatistics {
  double d_max{}, d_min{};  // angstrom
  std::int64_t observations{}, unique{};
  double completeness{};  // 0 to 1
  std::optional<double> multiplicity, i_over_sigma, r_merge, r_meas, r_pim, r_split, cc_half, cc_star,
      cc_anomalous;
};

/// How well the observations of one unique reflection agree.
struct Agreement {
  std::int64_t observations{};
  float deviations{}, intensities{};  // the sums of |I - <I>| and of I, for the R factors
  /// Two random half sets' mean intensities, and their differences I(+) - I(-).
  std::optional<std::array<float, 2>> halves, anomalous_halves;
};

struct Statistics {
  ShellStatistics overall;
  ShellStatistics to_resolution;  // as far as the resolution estimate
  std::vector<ShellStatistics> shells;
  std::optional<double> anomalous_resolution;  // angstrom; empty if no anomalous signal is seen
  /// One for each merged reflection, in their order, from which the statistics of any other shell follow.
  std::shared_ptr<const std::vector<Agreement>> agreements;
};

/// The error model, in which I is the expected intensity:
///   an observation's variance = poisson * counting variance + systematic * I^2
///   the variance of the true difference between Friedel mates = anomalous * I^2
/// XDS writes the first as a * (counting variance + b * I^2), so its a is `poisson`, its b is
/// `systematic / poisson`, and ISa is 1 / sqrt(systematic).
/// The defaults, which are 5 % of I, are starting values for the fit.
struct ErrorModel {
  float poisson = 1;
  float systematic = 0.0025F;
  float anomalous = 0.0025F;
};

enum class Signal { unknown, absent, present };

/// Whether repeated observations agree better than chance.
struct RepeatAgreement {
  Signal signal{};
  /// How many were tested: those of lowest resolution with repeated observations.
  std::int64_t reflections{};
  std::optional<double> cc;  // between their half sets, after removing the fall-off with resolution

  /// Decisions and the twinning test need good agreement, and not merely some signal.
  [[nodiscard]] bool is_poor() const {
    constexpr double least_cc = 0.7;  // leaves a wide margin, since sound data are above 0.9
    return signal == Signal::absent || cc.value_or(1) < least_cc;
  }
  [[nodiscard]] bool is_sound() const { return signal == Signal::present && !is_poor(); }
};

/// Progress towards the Targets. If the targets are anomalous, Friedel mates are counted separately.
struct Coverage {
  double resolution{};  // angstrom: the target's, or else as far as the data go, up to the detector's edge
  std::int64_t possible{};  // unique reflections to that resolution
  double completeness{}, multiplicity{};
  bool enough{};
  bool as_if_twinned{};  // twinning is not ruled out, so the targets must be met in a twin's lower group
  /// For a rotation, the frame at which the targets are met. It may be a forecast.
  std::optional<std::int64_t> frame;
};

struct SerialReport {
  std::int64_t crystals{}, rejected{};   // the crystals merged, and the crystals left out for fitting badly
  std::int64_t overloaded{};             // the unique reflections that overloads left too few observations of
  std::vector<std::string> ambiguities;  // the other ways of indexing, as operators on the merged indices
};

/// One series or file that was offered to a merge.
struct MemberReport {
  std::string name;
  std::optional<Cell> cell;             // empty if it has no intensities
  std::optional<double> cc;             // with the merged members besides itself
  std::optional<double> delta_cc_half;  // what it adds, or would add, to the CC1/2 of its reflections
  int cluster{};                        // of isomorphous members, counted from 1 by size; 0 if it is in none
  std::string reason;                   // why it is left out; empty if it is merged

  [[nodiscard]] bool is_left_out() const { return !reason.empty(); }
};

struct MergedData;

/// The data of one wavelength or one state, on the scale and the axes of the whole merge.
struct MergedPart {
  std::string name;
  bool is_state{};
  std::shared_ptr<const MergedData> data;  // null if the part is empty; it has no observations
};

struct MergeReport {
  std::string space_group;
  std::vector<std::string> alternatives;  // other space groups that the data allow
  bool laue_group_settled{};              // the data have signal, and no other Laue group comes near
  Bravais bravais{};
  Cell cell{};
  double resolution{};  // angstrom, where CC1/2 falls to 0.3
  Statistics statistics;
  ErrorModel errors;
  RepeatAgreement agreement;
  Pathologies pathologies;
  int sweeps{};
  int sweeps_left_out{};
  std::vector<MemberReport> members;  // one for each dataset or run
  std::vector<MergedPart> parts;      // empty for one wavelength with no states
  std::int64_t rejected{};            // observations left out, as outliers or for lying on blank frames
  std::optional<SerialReport> serial;
  Coverage coverage;
  double share = 1;  // the fraction of the reflections sampled for these figures; 1 in a final merge
};

struct Intensity {
  float value{}, sigma{};  // a sigma of 0: not measured
};

struct MergedReflection {
  Miller index;
  Intensity mean, plus, minus;  // IMEAN, I(+) and I(-)
  int free_flag{};
};

/// A frame's intensities are `scale * exp(-b_factor / (2 d^2))` times the merged ones.
struct FrameScale {
  float scale = 1;
  float b_factor{};                   // square angstrom
  float deviations{}, intensities{};  // the sums of |I - <I>| and of I, for the frame's Rmerge
};

struct ScaledSweep {
  Sweep sweep;                  // its `a_matrix` is that of the merged indices
  int dataset{}, place{};       // the number of its dataset, and its position among that dataset's sweeps
  Mat3 merged_cb_op;            // from the sweep's axes in that dataset to the axes of the merged indices
  std::int64_t batch_offset{};  // added to a frame's number to give its batch number
  std::vector<FrameScale> scales;
};

struct MergedData {
  MergeReport report;
  float wavelength{};  // angstrom
  std::vector<ScaledSweep> sweeps;
  std::vector<MergedReflection> reflections;  // by index, in the asymmetric unit
  /// Scaled, without outliers; on the merged axes, but not mapped to the asymmetric unit.
  Stored<Observation> observations;
  bool has_wrong_rotation{};  // as in Dataset, for all the merged datasets

  /// The scales of one dataset's frames, from `first_frame` to the end of its last sweep. A frame that is in
  /// no sweep has a scale of 0.
  [[nodiscard]] std::vector<FrameScale> scales_of(int dataset, std::int64_t first_frame) const {
    std::vector<FrameScale> scales;
    for (const ScaledSweep& each : sweeps) {
      if (each.dataset != dataset || each.sweep.is_further_lattice) continue;
      const std::int64_t start = each.sweep.first_frame - first_frame;
      scales.resize(std::max(std::ssize(scales), start + std::ssize(each.scales)), {0, 0});
      std::ranges::copy(each.scales, scales.begin() + start);
    }
    return scales;
  }
};

}  // namespace braggd
