// Joins the sums of reflections that span blocks of frames, and makes intensities of those that are whole.
#pragma once

#include <map>

#include "crystal/integration/profile_learner.hpp"
#include "model/backend/worker.hpp"
#include "model/results/observation.hpp"

namespace braggd {

/// What a few consecutive frames hold of the predicted reflections on them.
struct SummedBlock {
  std::int64_t end_frame{};  // later blocks start here, or beyond
  std::int64_t frames{};
  std::vector<std::int64_t> ids;  // a predicted reflection has the same one in every block
  std::vector<PredictedReflection> predictions;
  std::vector<ShoeboxSums> sums;
  bool failed{};  // so it has no sums
};

class ShoeboxAccumulator {
 public:
  /// Blocks come in order. Returns the reflections that end in this one.
  std::vector<SweepReflection> take(const SummedBlock& block, Lane& lane);

 private:
  std::map<std::int64_t, std::pair<PredictedReflection, ShoeboxSums>> open_;  // by id
  ProfileLearner profiles_;
  std::size_t since_fading_{};  // reflections
};

/// Corrected, and scaled up to the whole reflection. Those of which too little was seen are left out.
std::vector<Observation> observations_of(std::span<const SweepReflection> reflections);

}  // namespace braggd
