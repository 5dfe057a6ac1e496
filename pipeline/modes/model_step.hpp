// The input and output of one step of a series' model, from one checkpoint to the next. The model is what has
// been learnt about the series: its mask, geometry, ice rings and lattices.
#pragma once

#include "crystal/indexing/series_indexer.hpp"
#include "model/results/series.hpp"
#include "pipeline/frames/frame_update.hpp"
#include "pipeline/modes/task.hpp"

namespace braggd {

struct ModelJob {
  std::shared_ptr<const Snapshot> snapshot;  // at the earlier checkpoint
  std::vector<FrameUpdate> frame_updates;    // in frame order
  bool last{};                               // the series ends with these frames
};

struct ModelUpdate {
  Snapshot snapshot;
  std::vector<Advice> advice;  // all advice that applies, even if it was already sent
  std::vector<Lattice> lattices;
  std::optional<std::vector<Advice>> corrections;  // to the header, from the refined geometry
  bool cell_was_wrong{};                           // the given cell was a hint, and has been dropped
  bool cell_may_grow{};                            // the test for a superlattice is still going on
  bool mask_is_rough{};                            // too few frames have been seen to know the shadows
  /// Hands the frames that are now ready for integration to the processor, under the pipeline's lock.
  Completion release_frames = [] {};
};

/// Gives the job's spots to the indexer, and puts the geometry and the lattices that it has found into the
/// update.
void index_together(SeriesIndexer& indexer, const Experiment& header, ModelJob& job, LatticeSearch& search,
                    ModelUpdate& update);

void take_geometry(const RefinedExperiment& refined, Snapshot& snapshot);

}  // namespace braggd
