// Until the tracker has locked on to a lattice that fits a few degrees of data, it indexes the latest frames
// afresh. From then on the sweep is cut into sectors, each of which starts from the previous sector's
// orientations, and the geometry and the cells are refined against all the sectors together.
#include <algorithm>
#include <utility>

#include "crystal/indexing/ice.hpp"
#include "crystal/rotation/join_spots.hpp"
#include "crystal/rotation/sweep_tracker.hpp"
#include "crystal/rotation/tracked_crystals.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

/// A lattice is trusted for tracking once its spots span 4 degrees, less a margin for rounding. A thinner
/// slice fixes the cell poorly along the beam.
constexpr double least_lock_deg = 3.9;
/// The most rotation that is indexed afresh, which bounds the search's cost and the crystal's drift.
constexpr double lock_window_deg = 10;
/// A sector is a run of frames with its own refined crystal model. Empirical: it is wide enough to have spots
/// for refinement, and narrow enough to follow a crystal that slips.
constexpr double sector_deg = 5;
// The geometry is refined after each of the first `eager_sectors`. Later sectors change it so little that
// every third will do.
constexpr int eager_sectors = 12;
constexpr int sectors_per_refinement = 3;
/// Sectors wait for the test for a superlattice, which may change their cell, but for no more rotation than
/// this.
constexpr double longest_wait_deg = 20;
/// From this many sectors on, the cell is good enough to report, and to classify with a sweep's tolerance.
constexpr int sectors_to_settle = 3;

class SweepTracker final : public SeriesIndexer {
 public:
  explicit SweepTracker(Experiment header) : header_(std::move(header)) {}

  void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) override {
    std::erase_if(frames, [](const FrameSpots& frame) { return frame.empty(); });
    std::ranges::move(frames, std::back_inserter(pending_));
    ice_ = ice;
    take_superlattice();
    if (!locked_ && !frames.empty()) try_to_lock(indexer);
    // If the series ends before a lock, the lattice of a thinner slice is tracked after all. Screening shots
    // (`wedges`) are not one continuous rotation, and are never tracked.
    locked_ |= last && findings_.refined && !header_.goniometer.wedges;
    if (locked_ && (last || !waits_for_the_cell())) track(indexer, last);
    crystals_.report(findings_);
    findings_.settled = findings_.refined && (last || sectors_ >= sectors_to_settle);
  }

 private:
  /// From the start of one frame to the end of another.
  [[nodiscard]] double span_deg(const FrameSpots& first, const FrameSpots& last) const {
    return std::fabs(degrees(header_.goniometer.step_rad)) * (last.front().frame - first.front().frame + 1);
  }

  void try_to_lock(const Indexer& indexer) {
    if (header_.goniometer.wedges) return index_screening_shots(indexer);
    // Only the latest frames are indexed, since the sweep may have begun with no crystal in the beam.
    const auto window = std::ranges::find_if(pending_, [&](const FrameSpots& frame) {
      return &frame == &pending_.back() || span_deg(frame, pending_.back()) <= lock_window_deg;
    });
    if (is_worth_a_search(pending_.back()) &&
        lock_on(join_spots(std::span(window, pending_.end()), header_.goniometer), indexer))
      locked_ = span_deg(*window, pending_.back()) >= least_lock_deg;
    std::erase_if(pending_, [&, latest = pending_.back()](const FrameSpots& frame) {
      return span_deg(frame, latest) > look_back_deg;
    });
  }

  /// Indexes all the wedges of screening shots together. If the wedges are long, only the latest frames are
  /// used.
  void index_screening_shots(const Indexer& indexer) {
    constexpr std::ptrdiff_t most_frames = 100;  // ample for indexing, and bounds the cost of a search
    if (std::ssize(pending_) > most_frames) {
      pending_.erase(pending_.begin(), pending_.end() - most_frames);
      if (findings_.refined) return;
    }
    if (is_worth_a_search(pending_.back())) lock_on(join_spots(pending_, header_.goniometer), indexer);
  }

  /// A search that fails has tried every axis and beam centre, and costs as much as integrating tens of
  /// degrees. Repeated failures therefore make the next search wait, though never for so long that frames
  /// would pass out of `look_back_deg` unsearched.
  [[nodiscard]] bool is_worth_a_search(const FrameSpots& latest) const {
    constexpr int eager_searches = 2;  // failures that are allowed before searches start to wait
    constexpr double growth = 8;       // the run of frames since the first failure must grow by this factor
    const double frames_since = latest.front().frame - failed_at_frame_;
    return failures_ < eager_searches ||
           frames_since >= (growth - 1) * (failed_at_frame_ - first_failed_at_frame_ + 1) ||
           frames_since * std::fabs(degrees(header_.goniometer.step_rad)) >= look_back_deg / 2;
  }

  void note_failure(std::span<const SpotCentroid> spots) {
    constexpr std::size_t many_spots = 100;  // with fewer, a search is cheap and its failure proves little
    if (spots.size() < many_spots) return;
    failed_at_frame_ = std::ranges::max(spots, {}, &SpotCentroid::frame).frame;
    if (failures_++ == 0) first_failed_at_frame_ = failed_at_frame_;
  }

  /// Indexes the spots afresh. On success, the new lattices and geometry replace all earlier findings. But a
  /// wider slice is more crowded and may index worse, so until the lock a good solution outlasts a poor one.
  bool lock_on(const std::vector<SpotCentroid>& spots, const Indexer& indexer) {
    const std::optional<ListSolution> solution = index_list({header_, spots}, indexer, ice_, background());
    if (!solution) {
      note_failure(spots);
      return false;
    }
    failures_ = sectors_seen_ = 0;
    const bool is_good = explain_over_half(solution->lattices, solution->reciprocal_spots);
    if (!locked_ && has_good_solution_ && !is_good) return true;
    has_good_solution_ = is_good;
    findings_ = {solution->refined};
    crystals_.restart(*solution);
    if (superlattice_) crystals_.enlarge(*superlattice_, solution->reciprocal_spots);
    return true;
  }

  /// The cell can change only until the first sector has been handed on for integration.
  void take_superlattice() {
    if (sectors_ > 0 || superlattice_ || !clues_.superlattice) return;
    superlattice_ = clues_.superlattice;
    if (findings_.refined)
      crystals_.enlarge(*superlattice_, map_spots(join_spots(pending_, header_.goniometer)));
  }

  [[nodiscard]] bool waits_for_the_cell() const {
    return sectors_ == 0 && clues_.cell_may_grow && !pending_.empty() &&
           span_deg(pending_.front(), pending_.back()) < longest_wait_deg;
  }

  /// Cuts the pending frames into sectors, and follows the crystals through each.
  void track(const Indexer& indexer, bool last) {
    constexpr double rounding_deg = 1e-3;  // so that frames that add up to exactly a sector complete it
    auto first = pending_.begin();
    for (auto frame = first; frame != pending_.end(); ++frame) {
      if (span_deg(*first, *frame) < sector_deg - rounding_deg && !(last && frame + 1 == pending_.end()))
        continue;
      take_sector(std::span(first, frame + 1), indexer);
      first = frame + 1;
    }
    pending_.erase(pending_.begin(), first);
    if (last && refined_at_ < sectors_) refine_geometry();
  }

  [[nodiscard]] std::vector<ReciprocalSpot> map_spots(std::span<const SpotCentroid> spots) const {
    std::vector<ReciprocalSpot> reciprocal_spots =
        map_to_reciprocal_space(findings_.refined->experiment(), spots);
    remove_ice(reciprocal_spots, ice_);
    return reciprocal_spots;
  }

  void take_sector(std::span<const FrameSpots> frames, const Indexer& indexer) {
    constexpr int lost_before_search = 2;  // sectors in a row; a single one may just be weak
    constexpr int sectors_per_search = 6;  // while the crystal stays lost
    const std::vector<SpotCentroid> spots = join_spots(frames, header_.goniometer);
    new_sectors_.push_back({static_cast<std::int64_t>(frames.front().front().frame),
                            static_cast<std::int64_t>(frames.back().front().frame) + 1,
                            findings_.refined->experiment(),
                            crystals_.take_sector(indexer, map_spots(spots), spots)});
    ++sectors_;
    if (new_sectors_.back().crystals.empty()) {
      // The lock may have been wrong, or the beam has moved on to a crystal of another kind.
      if (++sectors_lost_ == lost_before_search || sectors_ % sectors_per_search == 0)
        lock_on(spots, indexer);
      return;
    }
    sectors_lost_ = 0;
    ++sectors_seen_;
    if (sectors_seen_ <= eager_sectors || sectors_ - refined_at_ >= sectors_per_refinement) refine_geometry();
  }

  void refine_geometry() {
    crystals_.refine(*findings_.refined, sectors_seen_ < sectors_to_settle ? slice_strain : sweep_strain);
    refined_at_ = sectors_;
  }

  Experiment header_;
  IceRings ice_;
  std::vector<FrameSpots> pending_;  // frames that are not yet in a sector
  TrackedCrystals crystals_;
  std::optional<Superlattice> superlattice_;
  bool locked_{}, has_good_solution_{};
  int sectors_{}, sectors_lost_{};
  int sectors_seen_{};  // those with a crystal, since the latest fresh solution
  int refined_at_{};    // the value of `sectors_` at the latest refinement of the geometry
  int failures_{};      // consecutive searches that had many spots but found no lattice
  double first_failed_at_frame_{}, failed_at_frame_{};
};

}  // namespace

std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header) {
  return std::make_unique<SweepTracker>(header);
}

}  // namespace braggd
