// Adds up each shoebox's sums across blocks of frames, and fits the shoebox once its last frame is in.
#pragma once

#include <map>

#include "crystal/integration/profile_learner.hpp"
#include "model/backend/worker.hpp"
#include "model/results/observation.hpp"

namespace braggd {

/// The shoebox sums from a few consecutive frames. `ids`, `predictions` and `sums` run in parallel.
struct SummedBlock {
  std::int64_t end_frame{};  // later blocks start at or after this frame
  std::int64_t frames{};
  std::vector<std::int64_t> ids;  // a predicted reflection has the same id in every block
  std::vector<PredictedReflection> predictions;
  std::vector<ShoeboxSums> sums;
  bool failed{};  // the frames could not be summed, so the block has no sums
};

class ShoeboxAccumulator {
 public:
  /// Blocks must come in frame order. Returns the reflections whose shoeboxes this block completes. `lane`,
  /// one thread of a CPU or GPU worker, does the profile fitting.
  std::vector<SweepReflection> take(const SummedBlock& block, Lane& lane);

 private:
  std::map<std::int64_t, std::pair<PredictedReflection, ShoeboxSums>> open_;  // incomplete shoeboxes, by id
  ProfileLearner profiles_;
  std::size_t since_fading_{};  // reflections completed since the profiles last faded
};

/// Corrects the fitted intensities, and scales each up to a fully recorded reflection. Reflections with too
/// small a recorded fraction, or with no background, are left out.
std::vector<Observation> observations_of(std::span<const SweepReflection> reflections);

}  // namespace braggd
