#include "crystal/indexing/geometry_survey.hpp"

#include <algorithm>
#include <utility>

#include "crystal/indexing/beam_search.hpp"
#include "crystal/indexing/de_novo.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// The lattice is first sought in this many spots. More would reach out to where a wrong geometry bends it.
constexpr std::size_t seed_spots = 120;

/// The spots of a degree or two in the middle of the list. A wrong origin or rotation axis smears a wider
/// wedge, so one is taken only if the spots are few.
std::vector<SpotCentroid> thin_wedge_of(const SpotList& list) {
  constexpr double usual_reach_rad = radians(1), widest_reach_rad = radians(4);
  constexpr double fewest_wanted = 400, most_wanted = 1500;  // spots
  const Goniometer& goniometer = list.experiment.goniometer;
  const auto angle = [&](const SpotCentroid& spot) { return goniometer.angle_rad(spot.frame); };
  const double middle = quantile(list.spots, 0.5, angle);
  const auto off_middle = [&](const SpotCentroid& spot) { return std::fabs(angle(spot) - middle); };
  const auto reach_for = [&](double spots) {
    return quantile(list.spots, std::min(1.0, spots / static_cast<double>(list.spots.size())), off_middle);
  };
  const double reach_rad = std::min(
      std::clamp(usual_reach_rad, reach_for(fewest_wanted), reach_for(most_wanted)), widest_reach_rad);
  std::vector<SpotCentroid> wedge = list.spots;
  std::erase_if(wedge, [&](const SpotCentroid& spot) { return off_middle(spot) > reach_rad; });
  return wedge;
}

std::span<const ReciprocalSpot> innermost(std::span<const ReciprocalSpot> spots, std::size_t count) {
  return spots.first(std::min(count, spots.size()));
}

double tilt_rad_of(const GeometryCorrection& correction) { return std::hypot(correction[3], correction[4]); }

}  // namespace

GeometrySurvey::GeometrySurvey(const SpotList& list, LatticeSearch& search, IceRings known_ice,
                               const CountMap* background)
    : list_(list), search_(search), known_ice_(known_ice), wedge_(thin_wedge_of(list)) {
  // The log odds follow roughly from how often each hint is right, and the area that it spreads over.
  constexpr double sound_sigma_px = 2;
  constexpr double background_sigma_per_edge = 0.005;
  const PixelPosition stated = beam_centre(list.experiment.geometry);
  const Detector& detector = list.experiment.geometry.detector;
  if (const auto centre = background != nullptr ? centre_of_background(*background) : std::nullopt)
    hints_.push_back({*centre, background_sigma_per_edge * std::max(detector.width, detector.height), 0});
  hints_.push_back({stated, sound_sigma_px, 0});
  hints_.push_back({stated, usual_header_errors.beam_centre_px, -4});
  if (!list.experiment.geometry.table) hints_.push_back({{stated.y, stated.x}, sound_sigma_px, -3});
}

std::optional<GeometryCorrection> GeometrySurvey::find() {
  constexpr std::size_t fewest_spots = 50;  // fewer cannot fix both a lattice and a free detector
  if (wedge_.size() < fewest_spots) return std::nullopt;
  const Geometry& header = list_.experiment.geometry;
  const auto search_once = [&](PixelPosition centre) {
    constexpr float same_centre_px = 10;  // well within the reach of one search
    const auto is_near = [&](PixelPosition other) { return are_within(centre, other, same_centre_px); };
    if (is_done() || std::ranges::any_of(searched_, is_near)) return;
    searched_.push_back(centre);
    search_near(centred_on(centre, 0));
  };
  for (const Hint& hint : hints_) search_once(hint.centre);
  // An image of several panels says nothing of where they are.
  const auto tries_more = [&] { return !header.table && !(best_ && best_->explains_most); };
  if (tries_more())
    search_once(
        {static_cast<float>(header.detector.width) / 2, static_cast<float>(header.detector.height) / 2});
  if (const auto centre = tries_more() ? centre_of_spots(header.detector, list_.spots) : std::nullopt)
    search_once(*centre);
  constexpr int most_moves = 2;  // the first is only rough if the origin was far off
  for (int move = 0; move < most_moves && best_ && !is_done(); ++move) {
    const double merit_before = best_->merit;
    // A lattice with a wrong origin has tilted the detector, about as far as that origin is from the beam.
    // The beam is then where it would meet the detector at the angle that the header states.
    const Detector found = corrected(list_.experiment, best_->correction).geometry.detector;
    const Vec3 beam =
        Mat3{found.pose.fast, found.pose.slow, normal(found)} *
        project({header.detector.pose.fast, header.detector.pose.slow, normal(header.detector)}, header.beam);
    const double found_mm = dot(found.pose.origin_mm, normal(found));
    search_near(centred_on(beam_centre({header.wavelength, beam, found}),
                           found_mm - dot(header.detector.pose.origin_mm, normal(header.detector))));
    if (best_->merit < merit_before + 1) break;
  }
  return best_ ? std::optional(best_->correction) : std::nullopt;
}

double GeometrySurvey::merit(const GeometryCorrection& correction, double evidence, std::size_t spots) const {
  constexpr double most_spots_counted = 100;  // systematic errors do not average out
  constexpr double anywhere_log_odds = -8;    // of a beam centre that nothing hints at
  const PixelPosition centre = beam_centre(corrected(list_.experiment, correction).geometry);
  double centre_log_odds = anywhere_log_odds;
  for (const Hint& hint : hints_) {
    const double off_px = std::hypot(centre.x - hint.centre.x, centre.y - hint.centre.y);
    centre_log_odds = std::max(centre_log_odds, hint.log_odds - square(off_px / hint.sigma_px) / 2);
  }
  const double tilt_deg = degrees(tilt_rad_of(correction));
  const double tilt_log_odds =
      std::max(-square(tilt_deg / usual_header_errors.angle_deg) / 2,
               -square(tilt_deg / stale_header_errors.angle_deg) / 2 - stale_part_penalty);
  return evidence * std::min(1.0, most_spots_counted / static_cast<double>(spots)) + centre_log_odds +
         tilt_log_odds;
}

std::vector<ReciprocalSpot> GeometrySurvey::map_wedge(const GeometryCorrection& correction) const {
  std::vector<ReciprocalSpot> spots =
      map_to_reciprocal_space(corrected(list_.experiment, correction), wedge_);
  remove_ice(spots, known_ice_);
  return spots;
}

GeometryCorrection GeometrySurvey::centred_on(PixelPosition centre, double added_distance_mm) const {
  const GeometryCorrection moved{0, 0, added_distance_mm};
  const Geometry geometry = corrected(list_.experiment, moved).geometry;
  const PixelPosition present = beam_centre(geometry);
  return shifted_by(moved, geometry.detector, {present.x - centre.x, present.y - centre.y});
}

std::optional<GeometrySurvey::Grown> GeometrySurvey::grow(GeometryCorrection correction) const {
  constexpr int rounds_with_all = 2;  // the refinements against all the spots, of which the last has a prior
  const Detector& detector = list_.experiment.geometry.detector;
  std::vector<ReciprocalSpot> spots = map_wedge(correction);
  std::optional<LatticeFit> fit = rough_lattice(innermost(spots, seed_spots), search_);
  for (std::size_t count = seed_spots, rounds = 0; fit && !fit->indexed.empty();) {
    rounds += count >= spots.size() ? 1 : 0;
    if (rounds > rounds_with_all && judge_known(*fit, spots) == Conviction::none) break;
    if (rounds > rounds_with_all)
      return Grown{correction, merit(correction, fit->evidence, wedge_.size()),
                   explains_most(*fit, spots.size())};
    CrystalSpots crystal;
    crystal.add(*fit, spots, wedge_);
    correction =
        fit_geometry(list_.experiment, shifted_by(correction, detector, fit->shift_px), {&crystal, 1},
                     rounds == rounds_with_all ? HeaderTrust::usual : HeaderTrust::doubt_detector)
            .correction;
    spots = map_wedge(correction);
    count += count * 2 / 3;  // a third further out, where the geometry's errors are not yet twice as large
    fit = fit_lattice(crystal.a_matrix, innermost(spots, count), any_lattice);
  }
  return std::nullopt;
}

void GeometrySurvey::search_near(const GeometryCorrection& guess) {
  constexpr std::size_t most_shifts = 2;  // each costs a search over directions
  const Geometry geometry = corrected(list_.experiment, guess).geometry;
  const std::vector<ReciprocalSpot> spots = map_wedge(guess);
  OriginClues clues = find_origins(innermost(spots, seed_spots), search_);
  clues.shifts.resize(std::min(clues.shifts.size(), most_shifts));
  // Origins that differ by an index score alike, so the one nearest to the guess is always tried.
  const auto is_least = [&](PixelPosition shift) { return are_within(shift, *clues.least_shift, 1); };
  if (clues.least_shift && std::ranges::none_of(clues.shifts, is_least))
    clues.shifts.push_back(*clues.least_shift);
  const auto try_shift = [&](PixelPosition shift) {
    const std::optional<Grown> grown = grow(shifted_by(guess, geometry.detector, shift));
    if (grown && (!best_ || grown->merit > best_->merit)) best_ = grown;
  };
  for (const PixelPosition shift : clues.shifts) try_shift(shift);
  // There may be no lattice point near the guess. A spot then stands in for the origin.
  if (clues.lattice_spot && !(best_ && best_->explains_most)) {
    const PixelPosition at = recorded_position(
        geometry.detector, ray_to(geometry, wedge_[spots[*clues.lattice_spot].spot].centre));
    const PixelPosition centre = beam_centre(geometry);
    try_shift({centre.x - at.x, centre.y - at.y});
  }
}

bool GeometrySurvey::is_done() const {
  return best_ && best_->explains_most &&
         degrees(tilt_rad_of(best_->correction)) < usual_header_errors.angle_deg;
}

bool is_unusual_pose(const Detector& header, const GeometryCorrection& correction) {
  // In sigmas of a usual header. The limit on the tilt is the tighter, since it guards against wrong indices.
  constexpr double usual_tilt_sigmas = 1.5, usual_distance_sigmas = 3;
  const GeometryCorrection usual = expected_errors(header, usual_header_errors);
  return tilt_rad_of(correction) > usual_tilt_sigmas * usual[3] ||
         std::fabs(correction[2]) > usual_distance_sigmas * usual[2];
}

}  // namespace braggd
