#include "pipeline/modes/model_step.hpp"

#include "pipeline/advice/geometry_warnings.hpp"

namespace braggd {

void take_geometry(const RefinedExperiment& refined, Snapshot& snapshot) {
  const Experiment experiment = refined.experiment();
  snapshot.geometry = experiment.geometry;
  snapshot.goniometer = experiment.goniometer;
}

void index_together(SeriesIndexer& indexer, const Experiment& header, ModelJob& job, LatticeSearch& search,
                    ModelUpdate& update) {
  Snapshot& snapshot = update.snapshot;
  const SeriesFindings& findings = indexer.findings();
  // If the frames have a cell other than the given one, a search for the given cell would try every beam
  // centre in vain.
  if (snapshot.other_cell && !findings.refined &&
      std::ranges::none_of(job.frame_updates, [](const FrameUpdate& each) { return each.lattices > 0; }))
    return;
  std::vector<FrameSpots> frames;
  for (FrameUpdate& each : job.frame_updates) frames.push_back(std::move(each.spots));
  indexer.learn(std::move(frames), {search, snapshot.given_cell}, snapshot.ice_rings, job.last);

  if (!findings.refined) return;
  take_geometry(*findings.refined, snapshot);
  snapshot.tracked = findings.tracked;
  update.lattices = findings.lattices;
  if (findings.settled) update.corrections = header_warnings(header, *findings.refined);
}

}  // namespace braggd
