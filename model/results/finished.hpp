// The finished data set: the merged data without their harmful frames, cut at a resolution, with amplitudes,
// a complete free set and Table 1.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/results/first_map.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// A reflection that was not measured has only its index and its free flag.
struct FinalReflection : MergedReflection {
  Intensity f_mean, f_plus, f_minus;  // amplitudes, each with its sigma
};

struct TableShell : ShellStatistics {
  double anomalous_completeness{};               // of the acentric reflections, those with both mates
  std::optional<double> anomalous_multiplicity;  // with the mates of acentric reflections counted separately
  std::optional<double> anomalous_signal;        // the mean of |I(+) - I(-)| / sigma; 0.8 for noise
  std::optional<double> mean_intensity;
};

enum class LimitedBy { signal, detector, user };

constexpr std::string_view name(LimitedBy cause) {
  constexpr std::array names{"signal", "detector", "user"};
  return names.at(static_cast<std::size_t>(cause));
}

struct TableOne {
  TableShell overall;
  std::vector<TableShell> shells;  // from the inner to the outer
  LimitedBy limited_by{};
  std::array<std::optional<double>, 3> resolution_by_axis;  // angstrom, along a*, b* and c*
  std::optional<double> anomalous_resolution;               // angstrom
  std::optional<double> wilson_b;                           // square angstrom
};

/// Why frames are not in the finished data. The scaling has already dropped the `empty` ones.
enum class FrameFault { none, disagrees, weak, empty };

constexpr std::string_view name(FrameFault fault) {
  constexpr std::array names{"none", "disagrees", "weak", "empty"};
  return names.at(static_cast<std::size_t>(fault));
}

/// Consecutive frames of one dataset, with the observations of all the lattices on them.
struct FrameRange {
  int dataset{};
  std::int64_t first_frame{}, last_frame{};
  std::int64_t batch_offset{};  // added to a frame's number to give its batch number
  FrameFault fault{};
  std::optional<double> delta_cc_half;  // what these frames add to the CC1/2 of their reflections
  std::optional<double> i_over_sigma, r_merge;

  [[nodiscard]] std::int64_t frames() const { return last_frame - first_frame + 1; }
};

/// What became of one reference file.
struct ReferenceUse {
  std::string file;
  std::string why_not_used;  // empty if it fits the data
  std::optional<double> cc;  // of normalised amplitudes
  bool gave_symmetry{}, gave_indexing{}, gave_flags{}, gave_model{};
};

struct FinishedData;

struct FinishedPart {
  std::shared_ptr<const FinishedData> data;  // null if the part is empty
  std::optional<DifferenceMap> difference;
};

struct FinishedData {
  std::string space_group;
  Cell cell{};
  float wavelength{};                        // angstrom
  std::vector<FinalReflection> reflections;  // all that lie within the limits, by index
  TableOne table;
  std::vector<FrameRange> blocks;    // the parts in which a rotation's frames were judged
  std::vector<FrameRange> left_out;  // each is as long as its fault lasts
  std::vector<ReferenceUse> references;
  std::optional<FirstMap> map;
  std::vector<FinishedPart> parts;  // one for each of the merge's

  [[nodiscard]] bool leaves_out(const ScaledSweep& scaled, const Observation& observation) const {
    const std::int64_t frame = scaled.sweep.first_frame + scaled.sweep.place_of(observation.frame);
    return std::ranges::any_of(left_out, [&](const FrameRange& range) {
      return range.dataset == scaled.dataset && frame >= range.first_frame && frame <= range.last_frame;
    });
  }
};

}  // namespace braggd
