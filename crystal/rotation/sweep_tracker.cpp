// Until a lattice is found in a few degrees, all frames so far are indexed afresh. From then on the sweep is
// cut into sectors, each of which starts from the orientation of the one before. Sectors are gathered
// into blocks that share an orientation, and the geometry is refined against the latest blocks.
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

constexpr double settled_deg = 3.9;
constexpr double lock_window_deg = 10;
constexpr double sector_deg = 5;
constexpr int sectors_a_block = 6;
constexpr std::size_t most_blocks = 12;
// Geometry is refined after each of the first sectors. Later ones change it so little that every third will
// do.
constexpr int eager_sectors = 12;
constexpr int sectors_a_refinement = 3;
constexpr float steady_within = 0.002F;  // a crystal that moves or swells by more starts a new block

class SweepTracker final : public SeriesIndexer {
 public:
  explicit SweepTracker(Experiment header) : header_(std::move(header)) {}

  void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) override {
    std::erase_if(frames, [](const FrameSpots& frame) { return frame.empty(); });
    std::ranges::move(frames, std::back_inserter(pending_));
    ice_ = ice;
    if (!locked_ && !frames.empty()) try_to_lock(indexer);
    locked_ |= last && findings_.refined && !header_.goniometer.wedges;
    if (locked_) track(indexer, last);
    findings_.settled = findings_.refined && (last || sectors_ >= 3);
  }

 private:
  /// From the start of one frame to the end of another.
  [[nodiscard]] double span_deg(const FrameSpots& first, const FrameSpots& last) const {
    return std::fabs(degrees(header_.goniometer.step_rad)) * (last.front().frame - first.front().frame + 1);
  }

  void try_to_lock(const Indexer& indexer) {
    if (header_.goniometer.wedges) return index_screening_shots(indexer);
    // Of a sweep that began with no crystal in the beam, the latest frames are indexed.
    const auto window = std::ranges::find_if(pending_, [&](const FrameSpots& frame) {
      return &frame == &pending_.back() || span_deg(frame, pending_.back()) <= lock_window_deg;
    });
    if (is_worth_a_search(pending_.back()) &&
        lock_on(join_spots(std::span(window, pending_.end()), header_.goniometer), indexer))
      locked_ = span_deg(*window, pending_.back()) >= settled_deg;
    std::erase_if(pending_, [&, latest = pending_.back()](const FrameSpots& frame) {
      return span_deg(frame, latest) > look_back_deg;
    });
  }

  /// They are all indexed together. Of long wedges, the latest frames are enough.
  void index_screening_shots(const Indexer& indexer) {
    constexpr std::ptrdiff_t most_frames = 100;
    if (std::ssize(pending_) > most_frames) {
      pending_.erase(pending_.begin(), pending_.end() - most_frames);
      if (findings_.refined) return;
    }
    if (is_worth_a_search(pending_.back())) lock_on(join_spots(pending_, header_.goniometer), indexer);
  }

  /// A search that fails has tried every axis and beam centre, and costs as much as integrating tens of
  /// degrees. So after two on frames with many spots, each waits for the sweep to be several times as long.
  [[nodiscard]] bool is_worth_a_search(const FrameSpots& latest) const {
    constexpr int eager_searches = 2;
    constexpr double growth = 8;
    const double frames_since = latest.front().frame - failed_at_frame_;
    return failures_ < eager_searches ||
           frames_since >= (growth - 1) * (failed_at_frame_ - first_failed_at_frame_ + 1) ||
           frames_since * std::fabs(degrees(header_.goniometer.step_rad)) >= look_back_deg / 2;
  }

  void note_failure(std::span<const SpotPlace> spots) {
    constexpr std::size_t many_spots = 100;
    if (spots.size() < many_spots) return;
    failed_at_frame_ = std::ranges::max(spots, {}, &SpotPlace::frame).frame;
    if (failures_++ == 0) first_failed_at_frame_ = failed_at_frame_;
  }

  bool lock_on(const std::vector<SpotPlace>& spots, const Indexer& indexer) {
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

  void track(const Indexer& indexer, bool last) {
    auto first = pending_.begin();
    for (auto frame = first; frame != pending_.end(); ++frame) {
      if (span_deg(*first, *frame) < sector_deg - 1e-3 && !(last && frame + 1 == pending_.end())) continue;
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

  /// Moves the tracked crystals on, and returns those that were seen. Those that have gone give way to them.
  std::vector<FoundLattice> follow(const Indexer& indexer, std::span<const ReciprocalSpot> reciprocal_spots) {
    std::vector<FoundLattice> seen = indexer.follow(reciprocal_spots, findings_.tracked);
    if (!seen.empty()) take_as_tracked(seen, reciprocal_spots);
    return seen;
  }

  /// Returns the crystals that were seen.
  std::vector<FoundLattice> take_sector(const Indexer& indexer) {
    const std::vector<ReciprocalSpot> reciprocal_spots = map_sector();
    std::vector<FoundLattice> seen = follow(indexer, reciprocal_spots);
    const bool time_to_look = ++sectors_ % sectors_a_block == 0;
    if (seen.empty()) {
      // The lock may have been wrong, or the beam has moved on to a crystal of another kind.
      if (++sectors_lost_ == 2 || time_to_look) lock_on(latest_sector_, indexer);
      return seen;
    }
    sectors_lost_ = 0;
    add_to_block(seen.front().fit, reciprocal_spots);
    if (time_to_look) {
      indexer.find_more(reciprocal_spots, seen);
      take_as_tracked(seen, reciprocal_spots);
    }
    return seen;
  }

  void add_to_block(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
    if (blocks_.empty() || sectors_in_block_ == sectors_a_block ||
        !is_same_lattice(dual(blocks_.back().a_matrix), dual(fit.a_matrix), steady_within)) {
      if (blocks_.size() == most_blocks) blocks_.erase(blocks_.begin());
      blocks_.emplace_back();
      sectors_in_block_ = 0;
    }
    blocks_.back().add(fit, reciprocal_spots, latest_sector_);
    ++sectors_in_block_;
  }

  [[nodiscard]] bool is_refinement_due() const {
    const bool block_is_new = sectors_in_block_ <= sectors_ - refined_at_;
    return block_is_new || sectors_ <= eager_sectors || sectors_ - refined_at_ >= sectors_a_refinement;
  }

  void refine_geometry(const Indexer& indexer) {
    RefinedExperiment& refined = *findings_.refined;
    refined.fit = fit_geometry(refined.stated, refined.fit.correction, blocks_);
    refined_at_ = sectors_;
    // The geometry has moved under the tracked crystals.
    if (sectors_lost_ == 0) findings_.tracked.front().a_matrix = blocks_.back().a_matrix;
    follow(indexer, map_sector());
  }

  void describe_strongest() {
    const CrystalSpots& best =
        *std::ranges::max_element(blocks_, {}, [](const CrystalSpots& each) { return each.members.size(); });
    findings_.best_a_matrix = best.a_matrix;
    LatticeClass& symmetry = findings_.tracked.front().symmetry;
    if (symmetry_is_free_) {
      // An unchanged lattice keeps its conventional axes, so that indices mean the same all through.
      if (LatticeClass now =
              classify(best.a_matrix, best.covariance, sectors_ < 3 ? slice_strain : sweep_strain);
          now.bravais != symmetry.bravais)
        symmetry = std::move(now);
    }
    const Lattice latest = findings_.lattices.front();
    Lattice& lattice = findings_.lattices.front() = describe_cell({best.a_matrix, symmetry}, best.covariance);
    lattice.indexed_spots = latest.indexed_spots;
    lattice.rmsd_px = latest.rmsd_px;
  }

  Experiment header_;
  IceRings ice_;
  std::vector<FrameSpots> pending_;  // not yet in a sector
  std::vector<SpotPlace> latest_sector_;
  std::vector<CrystalSpots> blocks_;  // of the strongest crystal
  bool locked_{}, symmetry_is_free_{};
  int sectors_{}, sectors_lost_{}, sectors_in_block_{};
  int refined_at_{};  // sectors
  int failures_{};    // searches in a row that had many spots, and found no lattice
  double first_failed_at_frame_{}, failed_at_frame_{};
};

}  // namespace

std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header) {
  return std::make_unique<SweepTracker>(header);
}

}  // namespace braggd
