#include "pipeline/modes/model_step.hpp"

#include <utility>

#include "crystal/spots/background_bins.hpp"
#include "pipeline/advice/geometry_warnings.hpp"

namespace braggd {
namespace {

/// Sums the background of the first frames, whose rings show where the beam is.
void add_background_clues(const ModelJob& job, const Detector& detector, ImageClues& clues) {
  constexpr int most_frames = 4;  // even a faint background has ample counts by then
  const ImageSize size{detector.width, detector.height};
  for (const FrameUpdate& frame_update : job.frame_updates) {
    const std::vector<Sample>& bins = frame_update.background_bins;
    if (clues.background_frames == most_frames || std::cmp_not_equal(bins.size(), bin_grid(size).pixels()))
      continue;
    if (clues.background_frames++ == 0) clues.background = empty_background(detector);
    for (int bin = 0; bin < std::ssize(bins); ++bin) {
      const PixelBox box = bin_box(size, bin);
      clues.background->add(
          {static_cast<float>(box.x0 + box.x1 + 1) / 2, static_cast<float>(box.y0 + box.y1 + 1) / 2},
          photons_in(bins[bin], frame_update.response), valid_in(bins[bin]));
    }
  }
}

}  // namespace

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
  ImageClues& clues = indexer.clues();
  if (!findings.refined && !header.geometry.table) add_background_clues(job, header.geometry.detector, clues);
  clues.superlattice = snapshot.superlattice;
  clues.cell_may_grow = update.cell_may_grow;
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
