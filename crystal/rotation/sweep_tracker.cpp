// Until the tracker has locked on to a lattice that fits a few degrees of data, it indexes the latest frames
// afresh. From then on the sweep is cut into sectors, each of which starts from the previous sector's
// orientation. Sectors are gathered into blocks that share one orientation, and the geometry is refined
// against the latest blocks.
#include <algorithm>
#include <utility>

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/rotation/join_spots.hpp"
#include "crystal/rotation/sweep_tracker.hpp"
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
constexpr int sectors_per_block = 6;     // 30 degrees
constexpr std::size_t most_blocks = 12;  // a full turn
// The geometry is refined after each of the first `eager_sectors`. Later sectors change it so little that
// every third will do.
constexpr int eager_sectors = 12;
constexpr int sectors_per_refinement = 3;
/// A new block starts if an axis moves or grows by more than this fraction of its length, since one A matrix
/// would no longer fit the whole block.
constexpr float steady_within = 0.002F;
/// From this many sectors on, the cell is good enough to report, and to classify with a sweep's tolerance.
constexpr int sectors_to_settle = 3;

class SweepTracker final : public SeriesIndexer {
 public:
  explicit SweepTracker(Experiment header) : header_(std::move(header)) {}

  void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) override {
    std::erase_if(frames, [](const FrameSpots& frame) { return frame.empty(); });
    std::ranges::move(frames, std::back_inserter(pending_));
    ice_ = ice;
    if (!locked_ && !frames.empty()) try_to_lock(indexer);
    // If the series ends before a lock, the lattice of a thinner slice is tracked after all. Screening shots
    // (`wedges`) are not one continuous rotation, and are never tracked.
    locked_ |= last && findings_.refined && !header_.goniometer.wedges;
    if (locked_) track(indexer, last);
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

  /// Indexes the spots afresh. On success, the new lattices and geometry replace all earlier findings.
  bool lock_on(const std::vector<SpotCentroid>& spots, const Indexer& indexer) {
    const std::optional<ListSolution> solution = index_list({header_, spots}, indexer, ice_);
    if (!solution) {
      note_failure(spots);
      return false;
    }
    failures_ = 0;
    findings_ = {solution->refined};
    take_as_tracked(solution->lattices, solution->reciprocal_spots);
    symmetry_is_free_ = solution->lattices.front().prior == any_lattice;
    blocks_.clear();
    return true;
  }

  void take_as_tracked(std::span<const FoundLattice> lattices,
                       std::span<const ReciprocalSpot> reciprocal_spots) {
    findings_.tracked.clear();
    findings_.lattices.clear();
    for (const FoundLattice& lattice : lattices) {
      findings_.tracked.push_back(lattice.crystal());
      findings_.lattices.push_back(describe(lattice, reciprocal_spots));
    }
  }

  /// Cuts the pending frames into sectors, and follows the crystals through each.
  void track(const Indexer& indexer, bool last) {
    constexpr double rounding_deg = 1e-3;  // so that frames that add up to exactly a sector complete it
    auto first = pending_.begin();
    for (auto frame = first; frame != pending_.end(); ++frame) {
      if (span_deg(*first, *frame) < sector_deg - rounding_deg && !(last && frame + 1 == pending_.end()))
        continue;
      latest_sector_ = join_spots(std::span(first, frame + 1), header_.goniometer);
      new_sectors_.push_back({static_cast<std::int64_t>(first->front().frame),
                              static_cast<std::int64_t>(frame->front().frame) + 1,
                              findings_.refined->experiment()});
      for (const FoundLattice& lattice : take_sector(indexer))
        new_sectors_.back().crystals.push_back({lattice.fit.a_matrix, lattice.fit.shift_px});
      first = frame + 1;
    }
    if (first == pending_.begin()) return;
    pending_.erase(pending_.begin(), first);
    if (blocks_.empty()) return;
    if (last || is_refinement_due()) refine_geometry(indexer);
    describe_strongest();
  }

  [[nodiscard]] std::vector<ReciprocalSpot> map_sector() const {
    std::vector<ReciprocalSpot> reciprocal_spots =
        map_to_reciprocal_space(findings_.refined->experiment(), latest_sector_);
    remove_ice(reciprocal_spots, ice_);
    return reciprocal_spots;
  }

  /// Refines the tracked crystals against a sector's spots, and returns the lattices that were found. If any
  /// were found, they replace the tracked crystals.
  std::vector<FoundLattice> follow(const Indexer& indexer, std::span<const ReciprocalSpot> reciprocal_spots) {
    std::vector<FoundLattice> seen = indexer.follow(reciprocal_spots, findings_.tracked);
    if (!seen.empty()) take_as_tracked(seen, reciprocal_spots);
    return seen;
  }

  /// Follows the crystals into `latest_sector_`, and returns the lattices that were found in it. Further
  /// lattices are sought once in every `sectors_per_block` sectors.
  std::vector<FoundLattice> take_sector(const Indexer& indexer) {
    constexpr int lost_before_search = 2;  // sectors in a row; a single one may just be weak
    const std::vector<ReciprocalSpot> reciprocal_spots = map_sector();
    std::vector<FoundLattice> seen = follow(indexer, reciprocal_spots);
    const bool is_search_due = ++sectors_ % sectors_per_block == 0;
    if (seen.empty()) {
      // The lock may have been wrong, or the beam has moved on to a crystal of another kind.
      if (++sectors_lost_ == lost_before_search || is_search_due) lock_on(latest_sector_, indexer);
      return seen;
    }
    sectors_lost_ = 0;
    add_to_block(seen.front().fit, reciprocal_spots);
    if (is_search_due) {
      indexer.find_more(reciprocal_spots, seen);
      take_as_tracked(seen, reciprocal_spots);
    }
    return seen;
  }

  void add_to_block(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
    if (blocks_.empty() || sectors_in_block_ == sectors_per_block ||
        !is_same_lattice(dual(blocks_.back().a_matrix), dual(fit.a_matrix), steady_within)) {
      if (blocks_.size() == most_blocks) blocks_.erase(blocks_.begin());
      blocks_.emplace_back();
      sectors_in_block_ = 0;
    }
    blocks_.back().add(fit, reciprocal_spots, latest_sector_);
    ++sectors_in_block_;
  }

  [[nodiscard]] bool is_refinement_due() const {
    // The block is new if all its sectors have come since the latest refinement.
    const bool block_is_new = sectors_in_block_ <= sectors_ - refined_at_;
    return block_is_new || sectors_ <= eager_sectors || sectors_ - refined_at_ >= sectors_per_refinement;
  }

  void refine_geometry(const Indexer& indexer) {
    RefinedExperiment& refined = *findings_.refined;
    refined.fit = fit_geometry(refined.stated, refined.fit.correction, blocks_);
    refined_at_ = sectors_;
    // The tracked crystals were fitted with the old geometry, so they are refined again.
    if (sectors_lost_ == 0) findings_.tracked.front().a_matrix = blocks_.back().a_matrix;
    follow(indexer, map_sector());
  }

  /// Reports the strongest crystal's cell and Bravais lattice, from the block that has the most indexed
  /// spots.
  void describe_strongest() {
    const CrystalSpots& best =
        *std::ranges::max_element(blocks_, {}, [](const CrystalSpots& each) { return each.members.size(); });
    findings_.best_a_matrix = best.a_matrix;
    LatticeClass& symmetry = findings_.tracked.front().symmetry;
    if (symmetry_is_free_) {
      // An unchanged Bravais lattice keeps its conventional axes, so that indices stay consistent.
      if (LatticeClass classified = classify(best.a_matrix, best.covariance,
                                             sectors_ < sectors_to_settle ? slice_strain : sweep_strain);
          classified.bravais != symmetry.bravais)
        symmetry = std::move(classified);
    }
    const Lattice latest = findings_.lattices.front();
    Lattice& lattice = findings_.lattices.front() = describe_cell({best.a_matrix, symmetry}, best.covariance);
    lattice.indexed_spots = latest.indexed_spots;
    lattice.rmsd_px = latest.rmsd_px;
  }

  Experiment header_;
  IceRings ice_;
  std::vector<FrameSpots> pending_;  // frames that are not yet in a sector
  std::vector<SpotCentroid> latest_sector_;
  std::vector<CrystalSpots> blocks_;  // of the strongest crystal
  bool locked_{}, symmetry_is_free_{};
  int sectors_{}, sectors_lost_{}, sectors_in_block_{};
  int refined_at_{};  // the value of `sectors_` at the latest refinement of the geometry
  int failures_{};    // consecutive searches that had many spots but found no lattice
  double first_failed_at_frame_{}, failed_at_frame_{};
};

}  // namespace

std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header) {
  return std::make_unique<SweepTracker>(header);
}

}  // namespace braggd
