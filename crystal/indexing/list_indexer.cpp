#include "crystal/indexing/list_indexer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "crystal/indexing/beam_search.hpp"
#include "crystal/indexing/geometry_survey.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/list_follower.hpp"
#include "crystal/indexing/orientations.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

double count_sectors(const SpotList& list, double width_deg) {
  const std::vector<long> sectors = sectors_of(list, width_deg);
  return static_cast<double>(std::set(sectors.begin(), sectors.end()).size());
}

/// Indexes the spots in a starting geometry, and with the beam centres and rotation axes near to it.
class ListIndexer {
 public:
  ListIndexer(const SpotList& list, const Indexer& indexer, IceRings known_ice,
              const GeometryCorrection& start)
      : list_(list), indexer_(indexer), known_ice_(known_ice), start_{start} {}

  std::optional<ListSolution> solve() {
    attempt({list_.experiment, start_}, Search::thorough);
    std::optional<ListSolution> as_stated = best_;
    // The beam centre is searched even if a lattice fits, because a centre that is wrong by one index nearly
    // fits.
    search_beam(list_.experiment);
    search_axis();
    if (!best_ || header_is_right_for_another_cell()) return std::nullopt;

    const bool header_was_changed = departs_from_header(best_->refined);
    complete(*best_);
    // Almost any beam centre fits some patch of the spots, so a changed header must index over half of them.
    if (!header_was_changed || explain_over_half(best_->lattices, best_->reciprocal_spots))
      return std::move(best_);
    if (as_stated) complete(*as_stated);
    return as_stated;
  }

 private:
  enum class Cells { free, restrained };

  /// Refines the geometry and adds further lattices. The Bravais lattice is judged on an unrestrained cell,
  /// and only then restrains the cell in the second refinement.
  void complete(ListSolution& solution) const {
    refine(solution, Cells::free);
    indexer_.find_more(solution.reciprocal_spots, solution.lattices);
    refine(solution, Cells::restrained);
  }

  [[nodiscard]] bool best_explains_most() const {
    return best_ && explains_most(best_->lattices.front().fit, best_->reciprocal_spots.size());
  }

  [[nodiscard]] std::vector<ReciprocalSpot> map_spots_in(const RefinedExperiment& refined) const {
    std::vector<ReciprocalSpot> reciprocal_spots = map_to_reciprocal_space(refined.experiment(), list_.spots);
    remove_ice(reciprocal_spots, known_ice_);
    return reciprocal_spots;
  }

  /// Whether the unchanged header, with no cell, beats the best solution. A wrong given cell can fit some of
  /// the spots once the beam centre is moved to suit it.
  [[nodiscard]] bool header_is_right_for_another_cell() const {
    if (!indexer_.given_cell || best_explains_most() || !departs_from_header(best_->refined)) return false;
    const std::optional<FoundLattice> de_novo =
        Indexer{indexer_.search}.find_one(map_spots_in({list_.experiment, start_}));
    return de_novo && de_novo->fit.evidence > best_merit_;
  }

  [[nodiscard]] bool departs_from_header(const RefinedExperiment& guess) const {
    return guess.stated.goniometer.axis != list_.experiment.goniometer.axis ||
           guess.fit.correction != start_.correction;
  }

  /// Indexes the spots in a guessed geometry, and keeps the solution if it is the best so far. Until there is
  /// a solution, an unlikely guess (Search::quick) is screened first. Otherwise a list with no lattice would
  /// cost a full search for every guess.
  void attempt(const RefinedExperiment& guess, Search effort) {
    std::vector<ReciprocalSpot> reciprocal_spots = map_spots_in(guess);
    if (effort == Search::quick && !best_ && !indexer_.is_promising(reciprocal_spots)) return;
    std::optional<FoundLattice> found = indexer_.find_one(reciprocal_spots);
    if (!found) return;
    // Every departure from the header is one more chance to fit by luck, so its evidence is discounted.
    // Empirical: smaller discounts change correct headers, and larger discounts leave wrong headers
    // unchanged.
    constexpr double departure_factor = 0.93;
    constexpr int departure_penalty = 20;  // log odds
    const double merit = departs_from_header(guess)
                             ? departure_factor * found->fit.evidence - departure_penalty
                             : found->fit.evidence;
    if (merit <= best_merit_) return;
    best_merit_ = merit;
    best_ = {guess, std::move(reciprocal_spots), {std::move(*found)}};
  }

  /// Tries the rotation axis reversed, and turned by 90 degrees either way about the beam. Over a few
  /// degrees, a wrong axis can still index the spots, but with a huge mosaicity.
  void search_axis() {
    // A wrong axis gives a mosaicity comparable to the rotation range, so a far smaller mosaicity proves the
    // axis.
    constexpr int span_per_mosaicity = 20;
    // Over less rotation than this, which is about a crystal's mosaicity, all axes fit alike.
    constexpr double least_span_deg = 0.15;
    const auto [first, last] = std::ranges::minmax(list_.spots, {}, &SpotCentroid::frame);
    const Goniometer& stated = list_.experiment.goniometer;
    const double span_rad = std::fabs(stated.angle_rad(last.frame) - stated.angle_rad(first.frame));
    const auto is_proved = [&] {
      return best_explains_most() &&
             std::sqrt(best_->lattices.front().fit.spread.mosaic_variance) < span_rad / span_per_mosaicity;
    };
    const Vec3 perpendicular = unit(cross(stated.axis, list_.experiment.geometry.beam));
    for (const Vec3 axis : {-stated.axis, perpendicular, -perpendicular}) {
      if (span_rad < radians(least_span_deg) || !std::isfinite(axis.x) || is_proved()) return;
      Experiment experiment = list_.experiment;
      experiment.goniometer.axis = axis;
      attempt({experiment, best_ ? best_->refined.fit : start_},
              axis == -stated.axis ? Search::thorough : Search::quick);
      if (!best_explains_most() || best_->refined.stated.goniometer.axis == axis) search_beam(experiment);
    }
  }

  void search_beam(const Experiment& experiment) {
    // Only the first few degrees are used, because a beam shift must move every spot's q nearly alike.
    constexpr double narrow_deg = 8;
    const std::vector<long> sectors = sectors_of(list_, narrow_deg);
    std::vector<ReciprocalSpot> narrow = map_spots_in({experiment, start_});
    std::erase_if(narrow, [&](const ReciprocalSpot& each) { return sectors[each.spot] != 0; });
    const bool is_stated_axis = experiment.goniometer.axis == list_.experiment.goniometer.axis;
    Search effort = is_stated_axis ? Search::thorough : Search::quick;
    for (const PixelPosition shift : find_origins(narrow, indexer_.search).shifts) {
      const GeometryCorrection correction =
          shifted_by(start_.correction, experiment.geometry.detector, shift);
      if (is_present_solution(experiment, correction)) continue;
      attempt({experiment, {correction}}, std::exchange(effort, Search::quick));
      // A wrong axis together with a less likely beam centre is too improbable to be worth a search.
      if (!best_ && !is_stated_axis) return;
    }
  }

  [[nodiscard]] bool is_present_solution(const Experiment& experiment,
                                         const GeometryCorrection& correction) const {
    // Refinement reaches a beam centre this close by itself, so a fresh search would find the same solution.
    constexpr int same_centre_px = 2;
    if (!best_ || best_->refined.stated.goniometer.axis != experiment.goniometer.axis) return false;
    const Detector& detector = experiment.geometry.detector;
    const GeometryCorrection present =
        shifted_by(best_->refined.fit.correction, detector, best_->lattices.front().fit.shift_px);
    return std::hypot(present[0] - correction[0], present[1] - correction[1]) <
           same_centre_px * detector.pixel_fast_mm;
  }

  [[nodiscard]] std::vector<CrystalSpots> crystals_of(const ListSolution& solution, Cells cells) const {
    std::vector<CrystalSpots> crystals;
    for (const FoundLattice& lattice : solution.lattices) {
      CrystalSpots& crystal = crystals.emplace_back();
      crystal.add(lattice.fit, solution.reciprocal_spots, list_.spots, count_sectors(list_, list_sector_deg));
      if (cells == Cells::free) continue;
      crystal.rotations = lattice.symmetry.rotations;
      const std::optional<KnownCrystal>& given = indexer_.given_cell;
      if (given && lattice.symmetry.rotations == given->symmetry.rotations)
        crystal.expected = given->a_matrix;
    }
    return crystals;
  }

  /// Refines the geometry against the lattices, then indexes the spots afresh in the refined geometry.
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
      if (cells == Cells::free && lattice.prior == any_lattice)
        lattice.symmetry =
            classify(lattice.fit.a_matrix, crystals[i].covariance, systematic_strain_of(list_));
      refined.lattices.push_back(std::move(lattice));
    }
    solution = std::move(refined);
  }

  const SpotList& list_;
  const Indexer& indexer_;
  IceRings known_ice_;
  GeometryFit start_;  // what stands for the header
  std::optional<ListSolution> best_;
  double best_merit_ = least_evidence;
};

/// Whether a solution leaves room for a much better geometry or orientation.
bool is_doubtful(const std::optional<ListSolution>& solution) {
  return !solution || !explain_over_half(solution->lattices, solution->reciprocal_spots) ||
         is_unusual_pose(solution->refined.stated.geometry.detector, solution->refined.fit.correction);
}

/// Indexes a list in which the crystal keeps one orientation.
std::optional<ListSolution> index_steady_list(const SpotList& list, const Indexer& indexer,
                                              IceRings known_ice, const CountMap* background) {
  // The log odds by which a surveyed geometry must win, since the survey had many more chances to fit by
  // luck.
  constexpr double least_gain = 4;
  // Beam centres this close have the same origin, and such a surveyed geometry is only better refined.
  constexpr float same_origin_px = 3;
  const Geometry& header = list.experiment.geometry;
  const auto has_centre_of = [&](const Geometry& other, const GeometryCorrection& correction) {
    return are_within(beam_centre(corrected(list.experiment, correction).geometry), beam_centre(other),
                      same_origin_px);
  };
  std::optional<ListSolution> near = ListIndexer(list, indexer, known_ice, {}).solve();
  // A beam centre that had to move may have stopped at a wrong lattice point, which a background can reveal.
  if (!is_doubtful(near) && (background == nullptr || has_centre_of(header, near->refined.fit.correction)))
    return near;

  GeometrySurvey survey(list, indexer.search, known_ice, background);
  const std::optional<GeometryCorrection> surveyed = survey.find();
  if (!surveyed) return near;
  const bool has_same_origin = has_centre_of(near ? near->refined.experiment().geometry : header, *surveyed);
  if (has_same_origin && !is_unusual_pose(header.detector, *surveyed)) return near;
  std::optional<ListSolution> far = ListIndexer(list, indexer, known_ice, *surveyed).solve();
  if (!far || !explain_over_half(far->lattices, far->reciprocal_spots)) return near;
  const auto merit = [&](const ListSolution& solution) {
    const bool has_stated_axis = solution.refined.stated.goniometer.axis == list.experiment.goniometer.axis;
    return survey.merit(solution.refined.fit.correction, solution.lattices.front().fit.evidence,
                        list.spots.size()) -
           (has_stated_axis ? 0 : stale_part_penalty);
  };
  return near && merit(*far) < merit(*near) + (has_same_origin ? 0 : least_gain) ? near : far;
}

}  // namespace

std::vector<long> sectors_of(const SpotList& list, double width_deg) {
  std::vector<long> sectors;
  const Goniometer& goniometer = list.experiment.goniometer;
  const double first = goniometer.angle_rad(std::ranges::min(list.spots, {}, &SpotCentroid::frame).frame);
  for (const SpotCentroid& spot : list.spots)
    sectors.push_back(static_cast<long>(degrees(goniometer.angle_rad(spot.frame) - first) / width_deg));
  return sectors;
}

std::optional<ListSolution> index_list(const SpotList& list, const Indexer& indexer, IceRings known_ice,
                                       const CountMap* background) {
  // A drift passes for mosaicity. Few crystals have this much, so following one may then give a better fit.
  constexpr double usual_mosaicity_deg = 0.3;
  // Following has four more parameters in each sector, and must not win by those alone.
  constexpr double least_evidence_ratio = 1.1;
  if (list.spots.empty()) return std::nullopt;
  const std::optional<SpotList> wedge = richest_wedge(list);
  if (!wedge) return index_steady_list(list, indexer, known_ice, background);

  std::optional<ListSolution> whole = ListIndexer(list, indexer, known_ice, {}).solve();
  if (!is_doubtful(whole) &&
      degrees(std::sqrt(whole->lattices.front().fit.spread.mosaic_variance)) < usual_mosaicity_deg)
    return whole;
  const std::optional<ListSolution> seed = index_steady_list(*wedge, indexer, known_ice, background);
  std::optional<ListSolution> followed = seed ? follow_list(list, *seed, indexer, known_ice) : std::nullopt;
  const auto evidence = [](const std::optional<ListSolution>& solution) {
    return solution ? solution->lattices.front().fit.evidence : 0;
  };
  return evidence(followed) > least_evidence_ratio * evidence(whole) ? followed : whole;
}

}  // namespace braggd
