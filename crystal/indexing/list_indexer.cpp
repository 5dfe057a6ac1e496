#include "crystal/indexing/list_indexer.hpp"

#include <algorithm>
#include <set>

#include "crystal/indexing/beam_search.hpp"
#include "crystal/indexing/lattice_symmetry.hpp"
#include "crystal/spots/ice.hpp"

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

class ListIndexer {
 public:
  ListIndexer(const SpotList& list, const Indexer& indexer, IceRings known_ice)
      : list_(list), indexer_(indexer), known_ice_(known_ice) {}

  std::optional<ListSolution> solve() {
    const Experiment& header = list_.experiment;
    attempt({header});
    std::vector<Experiment> experiments{header};
    if (!is_satisfying() && count_sectors(list_, 0.15) > 1) {
      // The spindle may turn the other way, or stand upright.
      const Vec3 axis = header.goniometer.axis;
      const Vec3 upright = unit(cross(axis, header.geometry.beam));
      for (const Vec3 other : {-axis, upright, -upright}) {
        experiments.push_back(header);
        experiments.back().goniometer.axis = other;
        if (!is_satisfying()) attempt({experiments.back()});
      }
    }
    // Even a lattice that fits is tested, since a beam centre that is off by one index nearly does.
    if (is_satisfying()) experiments = {best_->refined.stated};
    for (const Experiment& experiment : experiments) search_beam(experiment);
    if (!best_) return std::nullopt;

    // The symmetry is judged on free cells, and only then helps to refine the geometry.
    refine(*best_, Cells::free);
    indexer_.find_more(best_->observations, best_->lattices);
    refine(*best_, Cells::restrained);
    return std::move(best_);
  }

 private:
  enum class Cells { free, restrained };

  [[nodiscard]] bool is_satisfying() const {
    return best_ && explains_most(best_->lattices.front().fit, best_->observations.size());
  }

  [[nodiscard]] std::vector<Observation> observe_in(const RefinedExperiment& refined) const {
    std::vector<Observation> observations = observe_all(refined.experiment(), list_.spots);
    remove_ice(observations, known_ice_);
    return observations;
  }

  void attempt(const RefinedExperiment& guess) {
    std::vector<Observation> observations = observe_in(guess);
    std::optional<FoundLattice> found = indexer_.find_one(observations);
    if (!found) return;
    // Every departure from the header is one more chance to fit by luck.
    const bool departs = guess.stated.goniometer.axis != list_.experiment.goniometer.axis ||
                         guess.fit.correction != GeometryCorrection{};
    const double merit = departs ? 0.93 * found->fit.evidence - 20 : found->fit.evidence;
    if (merit <= best_merit_) return;
    best_merit_ = merit;
    best_ = {guess, std::move(observations), {std::move(*found)}};
  }

  void search_beam(const Experiment& experiment) {
    constexpr double narrow_deg = 8;
    const std::vector<long> sectors = sectors_of(list_, narrow_deg);
    std::vector<Observation> narrow = observe_in({experiment});
    std::erase_if(narrow, [&](const Observation& each) { return sectors[each.spot] != 0; });
    for (const PixelPosition shift : likely_shifts(narrow, indexer_.search)) {
      const GeometryCorrection correction = shifted_by({}, experiment.geometry.detector, shift);
      if (!is_present_solution(experiment, correction)) attempt({experiment, {correction}});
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
      crystal.add(lattice.fit, solution.observations, list_.spots, count_sectors(list_, 5));
      if (cells == Cells::free) continue;
      crystal.rotations = lattice.symmetry.rotations;
      const std::optional<KnownCrystal>& given = indexer_.given_cell;
      if (given && lattice.symmetry.rotations == given->symmetry.rotations) crystal.expected = given->a_matrix;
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
    refined.observations = observe_in(refined.refined);

    for (std::size_t i = 0; i < crystals.size() && !refined.observations.empty(); ++i) {
      FoundLattice lattice = solution.lattices[i];
      FitPrior prior = lattice.prior;
      prior.shift_px = refined_shift_px;
      std::optional<LatticeFit> fit =
          fit_lattice(crystals[i].a_matrix, refined.observations, prior, lattice.fit.spread);
      if (!fit) return;
      lattice.fit = std::move(*fit);
      if (cells == Cells::free && lattice.prior == any_lattice) {
 lattice.symmetry = classify(lattice.fit.a_matrix, crystals[i].covariance, count_sectors(list_, 5) < 3 ? slice_strain : sweep_strain);
      }
      refined.lattices.push_back(std::move(lattice));
    }
    if (!refined.lattices.empty()) solution = std::move(refined);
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
