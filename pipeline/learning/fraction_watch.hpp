// Judges from a series' first indexed frames what lies between the lattice's reflections: a weak
// superlattice, a harmonic of the beam, or nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "model/results/series.hpp"
#include "pipeline/modes/model_step.hpp"

namespace braggd {

class FractionWatch {
 public:
  explicit FractionWatch(Mode mode) : mode_(mode) {}

  /// Takes the job's frames, and puts into the update what they show and what later frames should measure.
  void learn(const ModelJob& job, ModelUpdate& update);

 private:
  /// The sums over the frames that have one lattice or, for stills, one cell.
  struct Group {
    KnownCrystal crystal;  // the first frame's
    Mat3 metric_sum;       // of the frames' cells, on that crystal's axes
    int frames{};
    FractionalSpots spots;
    ProbeSums probes;
  };

  void add(const FractionSample& sample);
  [[nodiscard]] std::optional<Superlattice> superlattice_in(const Group& group,
                                                            const Snapshot& snapshot) const;

  Mode mode_;
  std::vector<Group> groups_;  // commonest first
  int frames_{}, probed_frames_{};
  std::int64_t probes_{};
  bool probing_is_over_{};  // a frame has come that was asked for no probes, though earlier ones were
};

}  // namespace braggd
