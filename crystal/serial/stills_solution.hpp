// From a sample of crystals to their symmetry, and to a reference by which any others can be merged.
#pragma once

#include "crystal/serial/running_merge.hpp"
#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct FittedStill {
  Mat3 turn = identity();  // the lattice's rotation that brought it into line
  CrystalFit fit;
  float correlation{};
  bool fits{};
};

/// With fewer, the symmetry is not looked for.
constexpr std::int64_t fewest_crystals_to_merge = 20;

class StillsSolution {
 public:
  /// The sample is on one nearly reduced cell. More `cycles` of post-refinement give a better reference.
  /// Throws NotMerged.
  StillsSolution(std::vector<Partials> sample, const CrystalFit& typical, const MergeOptions& options,
                 int cycles, ScaleFitter& fitter);

  /// Indexes each like the reference, fits it, and adds it to the merge if it fits. The sample is not in the
  /// merge until it comes this way too.
  std::vector<FittedStill> merge(std::span<Partials> crystals, ScaleFitter& fitter);

  [[nodiscard]] const FoundSymmetry& symmetry() const { return *symmetry_; }
  /// Throws NotMerged.
  [[nodiscard]] MergedData merged() const;

 private:
  std::vector<FittedStill> fit(std::span<Partials> crystals, ScaleFitter& fitter) const;
  std::vector<FittedStill> post_refine(std::span<Partials> sample, int cycles, ScaleFitter& fitter);
  void start_reference(std::span<Partials> sample, std::span<const FittedStill> fitted,
                       const PointGroup& group);

  CrystalFit typical_;
  Targets targets_;
  std::vector<Mat3> choices_{identity()};  // of indexing
  std::optional<RunningMerge> merge_;
  std::optional<FoundSymmetry> symmetry_;
  float least_correlation_ = -1;
  std::int64_t in_reference_{};  // crystals
  SerialReport report_;
};

}  // namespace braggd
