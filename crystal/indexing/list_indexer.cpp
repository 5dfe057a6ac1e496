#include "crystal/indexing/list_indexer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "crystal/indexing/beam_search.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/orientations.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

/// The number of the stretch of rotation, `width_deg` wide, in which each spot lies.
std::vector<long> sectors_of(const SpotList& list, double width_deg) {
  std::vector<long> sectors;
  const Goniometer& goniometer = list.experiment.goniometer;
  const double first = goniometer.angle_rad(std::ranges::min(list.spots, {}, &SpotPlace::frame).frame);
  for (const SpotPlace& spot : list.spots)
    sectors.push_back(static_cast<long>(degrees(goniometer.angle_rad(spot.frame) - first) / width_deg));
  return sectors;
}

double count_sectors(const SpotList& list, double width_deg) {
  const std::vector<long> sectors = sectors_of(list, width_deg);
  return static_cast<double>(std::set(sectors.begin(), sectors.end()).size());
}

std::size_t spots_indexed(const ListSolution& solution) {
  std::set<int> spots;
  for (const FoundLattice& lattice : solution.lattices) {
    for (const IndexedSpot& spot : lattice.fit.indexed) spots.insert(spot.reciprocal_spot);
  }
  return spots.size();
}

class ListIndexer {
 public:
  ListIndexer(const SpotList& list, const Indexer& indexer, IceRings known_ice)
      : list_(list), indexer_(indexer), known_ice_(known_ice) {}

  std::optional<ListSolution> solve() {
    attempt({list_.experiment}, Search::thorough);
    std::optional<ListSolution> as_stated = best_;
    // Even a lattice that fits is tested, since a beam centre that is off by one index nearly does.
    search_beam(list_.experiment);
    search_axis();
    if (!best_ || header_is_right_for_another_cell()) return std::nullopt;

    const bool mended = departs(best_->refined);
    complete(*best_);
    // Some patch of the spots fits almost any beam centre. The true one must account for the whole.
    if (!mended || 2 * spots_indexed(*best_) > best_->reciprocal_spots.size()) return std::move(best_);
    if (as_stated) complete(*as_stated);
    return as_stated;
  }

 private:
  enum class Cells { free, restrained };

  /// The symmetry is judged on a free cell, and only then helps to refine the geometry.
  void complete(ListSolution& solution) const {
    refine(solution, Cells::free);
    indexer_.find_more(solution.reciprocal_spots, solution.lattices);
    refine(solution, Cells::restrained);
  }

  [[nodiscard]] bool is_satisfying() const {
    return best_ && explains_most(best_->lattices.front().fit, best_->reciprocal_spots.size());
  }

  [[nodiscard]] std::vector<ReciprocalSpot> map_spots_in(const RefinedExperiment& refined) const {
    std::vector<ReciprocalSpot> reciprocal_spots = map_to_reciprocal_space(refined.experiment(), list_.spots);
    remove_ice(reciprocal_spots, known_ice_);
    return reciprocal_spots;
  }

  /// A wrong cell, given, can fit some of the spots once the beam is moved to suit it.
  [[nodiscard]] bool header_is_right_for_another_cell() const {
    if (!indexer_.given_cell || is_satisfying() || !departs(best_->refined)) return false;
    const std::optional<FoundLattice> free =
        Indexer{indexer_.search}.find_one(map_spots_in({list_.experiment}));
    return free && free->fit.evidence > best_merit_;
  }

  [[nodiscard]] bool departs(const RefinedExperiment& guess) const {
    return guess.stated.goniometer.axis != list_.experiment.goniometer.axis ||
           guess.fit.correction != GeometryCorrection{};
  }

  /// A list with no lattice would have every guess searched to the full, so the long shots are screened
  /// first.
  void attempt(const RefinedExperiment& guess, Search effort) {
    std::vector<ReciprocalSpot> reciprocal_spots = map_spots_in(guess);
    if (effort == Search::quick && !best_ && !indexer_.is_promising(reciprocal_spots)) return;
    std::optional<FoundLattice> found = indexer_.find_one(reciprocal_spots);
    if (!found) return;
    // Every departure from the header is one more chance to fit by luck.
    const double merit = departs(guess) ? 0.93 * found->fit.evidence - 20 : found->fit.evidence;
    if (merit <= best_merit_) return;
    best_merit_ = merit;
    best_ = {guess, std::move(reciprocal_spots), {std::move(*found)}};
  }

  /// The spindle may turn the other way, or stand upright. Over a few degrees a wrong axis passes for a huge
  /// mosaic spread.
  void search_axis() {
    const auto [first, last] = std::ranges::minmax(list_.spots, {}, &SpotPlace::frame);
    const Goniometer& stated = list_.experiment.goniometer;
    const double span_rad = std::fabs(stated.angle_rad(last.frame) - stated.angle_rad(first.frame));
    const auto is_proved = [&] {
      return is_satisfying() && std::sqrt(best_->lattices.front().fit.spread.mosaic_variance) < span_rad / 20;
    };
    const Vec3 upright = unit(cross(stated.axis, list_.experiment.geometry.beam));
    for (const Vec3 axis : {-stated.axis, upright, -upright}) {
      if (span_rad < radians(0.15) || !std::isfinite(axis.x) || is_proved()) return;
      Experiment experiment = list_.experiment;
      experiment.goniometer.axis = axis;
      attempt({experiment, best_ ? best_->refined.fit : GeometryFit{}},
              axis == -stated.axis ? Search::thorough : Search::quick);
      if (!is_satisfying() || best_->refined.stated.goniometer.axis == axis) search_beam(experiment);
    }
  }

  void search_beam(const Experiment& experiment) {
    constexpr double narrow_deg = 8;
    const std::vector<long> sectors = sectors_of(list_, narrow_deg);
    std::vector<ReciprocalSpot> narrow = map_spots_in({experiment});
    std::erase_if(narrow, [&](const ReciprocalSpot& each) { return sectors[each.spot] != 0; });
    const bool is_stated_axis = experiment.goniometer.axis == list_.experiment.goniometer.axis;
    Search effort = is_stated_axis ? Search::thorough : Search::quick;
    for (const PixelPosition shift : likely_shifts(narrow, indexer_.search)) {
      const GeometryCorrection correction = shifted_by({}, experiment.geometry.detector, shift);
      if (is_present_solution(experiment, correction)) continue;
      attempt({experiment, {correction}}, std::exchange(effort, Search::quick));
      if (!best_ && !is_stated_axis) return;  // both would have to be wrong, and not in the likeliest way
    }
  }

  [[nodiscard]] bool is_present_solution(const Experiment& experiment,
                                         const GeometryCorrection& correction) const {
    if (!best_ || best_->refined.stated.goniometer.axis != experiment.goniometer.axis) return false;
    const Detector& detector = experiment.geometry.detector;
    const GeometryCorrection present =
        shifted_by(best_->refined.fit.correction, detector, best_->lattices.front().fit.shift_px);
    return std::hypot(present[0] - correction[0], present[1] - correction[1]) < 2 * detector.pixel_fast_mm;
  }

  [[nodiscard]] std::vector<CrystalSpots> crystals_of(const ListSolution& solution, Cells cells) const {
    std::vector<CrystalSpots> crystals;
    for (const FoundLattice& lattice : solution.lattices) {
      CrystalSpots& crystal = crystals.emplace_back();
      crystal.add(lattice.fit, solution.reciprocal_spots, list_.spots, count_sectors(list_, 5));
      if (cells == Cells::free) continue;
      crystal.rotations = lattice.symmetry.rotations;
      const std::optional<KnownCrystal>& given = indexer_.given_cell;
      if (given && lattice.symmetry.rotations == given->symmetry.rotations)
        crystal.expected = given->a_matrix;
    }
    return crystals;
  }

  /// Refines the geometry against the lattices, then indexes the spots afresh in it.
  void refine(ListSolution& solution, Cells cells) const {
    std::vector<CrystalSpots> crystals = crystals_of(solution, cells);
    const Experiment& stated = solution.refined.stated;
    const GeometryCorrection start = shifted_by(solution.refined.fit.correction, stated.geometry.detector,
                                                solution.lattices.front().fit.shift_px);
    ListSolution refined{{stated, fit_geometry(stated, start, crystals)}};
    refined.reciprocal_spots = map_spots_in(refined.refined);

    for (std::size_t i = 0; i < crystals.size(); ++i) {
      FoundLattice lattice = solution.lattices[i];
      FitPrior prior = lattice.prior;
      prior.shift_px = refined_shift_px;
      std::optional<LatticeFit> fit =
          fit_lattice(crystals[i].a_matrix, refined.reciprocal_spots, prior, lattice.fit.spread);
      if (!fit) return;
      lattice.fit = std::move(*fit);
      if (cells == Cells::free && lattice.prior == any_lattice) {
        lattice.symmetry = classify(lattice.fit.a_matrix, crystals[i].covariance,
                                    count_sectors(list_, 5) < 3 ? slice_strain : sweep_strain);
      }
      refined.lattices.push_back(std::move(lattice));
    }
    solution = std::move(refined);
  }

  const SpotList& list_;
  const Indexer& indexer_;
  IceRings known_ice_;
  std::optional<ListSolution> best_;
  double best_merit_ = least_evidence;
};

}  // namespace

std::optional<ListSolution> index_list(const SpotList& list, const Indexer& indexer, IceRings known_ice) {
  if (list.spots.empty()) return std::nullopt;
  return ListIndexer(list, indexer, known_ice).solve();
}

}  // namespace braggd
