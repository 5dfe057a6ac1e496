// Finds the symmetry of a sample of stills, and reference intensities by which all the stills can be merged.
#pragma once

#include "crystal/merging/members.hpp"
#include "crystal/serial/running_merge.hpp"
#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct FittedStill {
  Mat3 reindexing = identity();  // the lattice rotation that indexed the crystal like the reference
  CrystalFit fit;
  float correlation{};  // with the reference
  bool fits{};          // the crystal correlates well enough to be merged
};

/// Empirical: fewer crystals share too few reflections to show their symmetry.
constexpr std::int64_t fewest_crystals_to_merge = 20;

class StillsSolution {
 public:
  /// All the crystals of `sample` must be indexed on one nearly reduced cell. `typical` is the fit that each
  /// crystal starts from and is restrained to. More `cycles` of post-refinement give a better reference.
  /// Throws NotMerged.
  StillsSolution(std::vector<Partials> sample, const CrystalFit& typical, const MergeOptions& options,
                 int cycles, ScaleFitter& fitter);

  /// Gives the merge this many parts, each with sums of its own. Call it before `merge`.
  void add_parts(std::size_t count) { parts_.assign(count, {*merge_}); }

  /// Reindexes each crystal to match the reference, post-refines it, and merges it if it fits. The sample's
  /// crystals are not in the merge until they too are passed here. `parts` has each crystal's part, or -1.
  std::vector<FittedStill> merge(std::span<Partials> crystals, std::span<const int> parts,
                                 ScaleFitter& fitter);

  /// Fits the crystals without merging them, and adds their most precise intensities to the evidence of
  /// `member`.
  void add_evidence(std::span<Partials> crystals, int member, ScaleFitter& fitter,
                    MemberEvidence& evidence) const;

  [[nodiscard]] const FoundSymmetry& symmetry() const { return *symmetry_; }
  /// Throws NotMerged.
  [[nodiscard]] MergedData merged() const;
  /// Empty if no crystal of the part was merged.
  [[nodiscard]] std::optional<MergedData> merged_part(int part) const;

 private:
  struct Part {
    RunningMerge merge;
    SerialReport report;
  };

  /// The alternative indexing in which a crystal is most like the reference.
  [[nodiscard]] Mat3 best_indexing(const Partials& crystal) const;
  /// If `learnt` is not null, it receives the prior that these crystals suggest.
  std::vector<FittedStill> fit(std::span<Partials> crystals, ScaleFitter& fitter,
                               CrystalPrior* learnt = nullptr) const;
  std::vector<FittedStill> post_refine(std::span<Partials> sample, int cycles, ScaleFitter& fitter);
  void start_reference(std::span<Partials> sample, std::span<const FittedStill> fitted,
                       const PointGroup& group);
  /// Makes a new reference from the crystals that fit.
  void renew_reference(std::span<Partials> sample, std::span<const FittedStill> fitted);

  CrystalPrior prior_;
  Targets targets_;
  std::vector<Mat3> choices_{identity()};  // the alternative indexings
  std::optional<RunningMerge> merge_;
  std::optional<FoundSymmetry> symmetry_;
  float least_correlation_ = -1;
  std::int64_t in_reference_{};  // the number of crystals behind the reference
  SerialReport report_;
  std::vector<Part> parts_;
};

}  // namespace braggd
