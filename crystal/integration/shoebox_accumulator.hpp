// Adds up each shoebox's sums across blocks of frames, and fits the shoebox once its last frame is in.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "crystal/integration/overlap_fit.hpp"
#include "crystal/integration/profile_learner.hpp"
#include "crystal/integration/shadow_watch.hpp"
#include "model/results/observation.hpp"

namespace braggd {

/// The shoebox sums from a few consecutive frames.
struct SummedBlock {
  std::int64_t end_frame{};  // later blocks start at or after this frame
  std::int64_t frames{};
  std::vector<std::int64_t> ids;  // one for each prediction, which has the same id in every block
  ShoeboxPlan plan;
  PlanSums sums;
  bool failed{};  // the frames could not be summed, so the block has no sums
};

class ShoeboxAccumulator {
 public:
  /// Blocks must come in frame order. Returns the reflections whose shoeboxes this block completes.
  std::vector<SweepReflection> take(const SummedBlock& block);

  /// The largest fraction of the reflections that were in a shadow at one time, so far.
  [[nodiscard]] float shadowed_share() const { return shadows_.largest_share(); }

 private:
  struct Overlap {
    std::int64_t id{};  // the neighbour's
    OverlapSums sums{};
    AmplitudePrior prior;
    const Profile* profile{};
  };

  struct Shoebox {
    PredictedReflection prediction;
    ShoeboxSums sums;
    std::vector<Overlap> overlaps;
  };

  const Profile& profile_of(const PredictedReflection& prediction) {
    return profiles_[prediction.sweep].profile_of(prediction);
  }
  void add_overlaps(const SummedBlock& block, std::span<Shoebox* const> shoeboxes);
  ShoeboxIntensity fit(const Shoebox& shoebox);
  std::vector<SweepReflection> fit_and_learn(std::span<const Shoebox* const> shoeboxes);

  std::map<std::int64_t, Shoebox> open_;    // incomplete shoeboxes, by id
  std::map<int, ProfileLearner> profiles_;  // by sweep
  ShadowWatch shadows_;
};

/// Corrects the fitted intensities, and scales each up to a fully recorded reflection. Reflections with too
/// small a recorded fraction, with no background, or in a shadow are left out.
std::vector<Observation> observations_of(std::span<const SweepReflection> reflections);

}  // namespace braggd
