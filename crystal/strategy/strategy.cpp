#include "crystal/strategy/strategy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "crystal/integration/edge_resolution.hpp"
#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/strategy/signal_model.hpp"
#include "crystal/strategy/turn_coverage.hpp"
#include "crystal/symmetry/choices.hpp"

namespace braggd {
namespace {

constexpr double wanted_i_over_sigma = 2;  // in the outermost shell

/// The value between `holding` and `failing` at which a condition stops holding.
template <class Condition>
double boundary_of(double holding, double failing, Condition holds_at) {
  constexpr int halvings = 24;
  for (int i = 0; i < halvings; ++i) {
    const double middle = (holding + failing) / 2;
    (holds_at(middle) ? holding : failing) = middle;
  }
  return holding;
}

std::string laue_symbol(const PointGroup& group) {
  const std::map<std::pair<std::size_t, int>, const char*> by_size_and_highest_order{
      {{1, 1}, "-1"},     {{2, 2}, "2/m"},  {{4, 2}, "mmm"},  {{4, 4}, "4/m"},
      {{8, 4}, "4/mmm"},  {{3, 3}, "-3"},   {{6, 3}, "-3m"},  {{6, 6}, "6/m"},
      {{12, 6}, "6/mmm"}, {{12, 3}, "m-3"}, {{24, 4}, "m-3m"}};
  return by_size_and_highest_order.at({group.size(), order_of(std::ranges::max(group, {}, order_of))});
}

struct PlannedSymmetry {
  PointGroup lattice, rotations;
  bool is_assumed{};
};

PlannedSymmetry symmetry_to_plan_for(const Mat3& reduced_axes, const MergeOptions& options) {
  if (!options.space_group) {
    // The lattice's symmetry has been imposed on its cell, so this allows only for rounding.
    constexpr double exact_deg = 0.01;
    const PointGroup lattice = lattice_group(reduced_axes, exact_deg);
    const std::vector<PointGroup> groups = subgroups(lattice);
    return {lattice,
            *std::ranges::find_if(groups,
                                  [&](const PointGroup& each) {
                                    return is_same_group(required_holohedry(each, lattice), lattice);
                                  }),
            /*is_assumed=*/true};
  }
  // The space group may fit the lattice in several ways. Only what they share can be relied on.
  const PointGroup lattice = lattice_to_try(reduced_axes, options);
  const SpaceGroupChoices choices(lattice, reduced_axes, options);
  const auto misfit = [&](const PointGroup& group) {
    const Mat3 ideal = with_symmetry(reduced_axes, group);
    return (norm(ideal.a - reduced_axes.a) + norm(ideal.b - reduced_axes.b) +
            norm(ideal.c - reduced_axes.c)) /
           norm(reduced_axes.c);
  };
  constexpr float fits_as_well = 0.003F;  // relative: the error of a cell from a few shots
  const PointGroup best = std::ranges::min(choices.point_groups(), {}, misfit);
  PointGroup shared = best;
  for (const PointGroup& group : choices.point_groups()) {
    if (misfit(group) < misfit(best) + fits_as_well)
      std::erase_if(shared, [&](const Mat3& each) { return !holds(group, each); });
  }
  return {lattice, shared, shared.size() < best.size()};
}

/// The detector moves along the beam, so that the beam centre stays.
Geometry at_distance(Geometry geometry, double wanted_mm) {
  Detector& detector = geometry.detector;
  const float path_mm = path_to_face_mm(detector, geometry.beam);
  detector.pose.origin_mm =
      detector.pose.origin_mm +
      geometry.beam * (path_mm * static_cast<float>(wanted_mm / distance_mm(detector) - 1));
  return geometry;
}

/// The distance that puts the resolution at the detector's edge, unless the spots would then run together or
/// the detector cannot come so near. It differs from the screening's by whole millimetres of the header's
/// distance.
double distance_for(double resolution, const Screening& screening, const Mat3& reduced_axes,
                    double nearest_mm) {
  constexpr double radii_apart = 5;           // of neighbouring spots, so that background shows between them
  constexpr double usual_two_theta_deg = 45;  // at the edge; few detectors can come nearer
  constexpr double farthest_mm = 1000;        // few can go further
  const Geometry& geometry = screening.experiment.geometry;
  const double own_mm = distance_mm(geometry.detector);
  if (edge_resolution(geometry) == 0) return own_mm;
  const double offset_mm = own_mm - screening.header_distance_mm;
  const auto reaching = [&](double spacing) {
    return boundary_of(1, std::max(farthest_mm, own_mm),
                       [&](double mm) { return edge_resolution(at_distance(geometry, mm)) <= spacing; });
  };
  const double nearest = nearest_mm > 0
                             ? nearest_mm + offset_mm
                             : std::min(own_mm, reaching(geometry.wavelength /
                                                         (2 * std::sin(radians(usual_two_theta_deg / 2)))));
  const double apart = radii_apart * screening.spot_radius_px * geometry.detector.pixel_fast_mm *
                       norm(reduced_axes.c) / geometry.wavelength;
  return std::max(std::floor(reaching(resolution) - offset_mm),
                  std::ceil(std::max(nearest, apart) - offset_mm)) +
         offset_mm;
}

/// Reflections that are neighbours along the beam fall on the same pixels, d / a radians apart, where a is
/// the cell's edge along the beam (Dauter 1999, doi:10.1107/S0907444999008367).
double overlap_free_deg(const Experiment& experiment, const Mat3& axes, const Strategy& plan,
                        double sigma_deg) {
  constexpr double width_in_sigmas = 2.355;  // the full width at half maximum
  double longest = 0;
  for (int degree = plan.start_deg; degree <= plan.start_deg + plan.range_deg; ++degree) {
    const Vec3 along =
        project(rotation(experiment.goniometer.axis, radians(degree)) * axes, experiment.geometry.beam);
    longest = std::max<double>({longest, std::fabs(along.x), std::fabs(along.y), std::fabs(along.z)});
  }
  return std::max(degrees(plan.resolution / longest) - width_in_sigmas * sigma_deg, 0.0);
}

/// Frames that are much finer than the rocking curve gain nothing, and wider ones add background.
double oscillation_for(double sigma_deg, double widest_deg) {
  constexpr std::array usual_deg{0.05, 0.1, 0.2, 0.25, 0.5};  // each divides a degree
  const double wanted = std::clamp(std::min(std::max(sigma_deg, usual_deg[1]), widest_deg), usual_deg.front(),
                                   usual_deg.back());
  return std::ranges::upper_bound(usual_deg, wanted)[-1];
}

class Planner {
 public:
  Planner(const Screening& screening, const StrategyOptions& options)
      : screening_(screening),
        options_(options),
        targets_(options.merging.targets),
        axes_(reduced_axes_of(screening.lattice)),
        symmetry_(symmetry_to_plan_for(axes_, options.merging)),
        signal_(screening.crystals, screening.experiment.geometry, screening.gain) {}

  Strategy plan() {
    plan_ = {.laue_group = laue_symbol(symmetry_.rotations), .laue_group_is_assumed = symmetry_.is_assumed};
    place_detector();
    choose_range();
    const double sigma_deg = rocking_sigma_deg(signal_.spread(), 1 / plan_.resolution);
    plan_.widest_oscillation_deg = overlap_free_deg(screening_.experiment, axes_, plan_, sigma_deg);
    plan_.oscillation_deg = oscillation_for(sigma_deg, plan_.widest_oscillation_deg);
    choose_exposure();
    return plan_;
  }

 private:
  /// The screening's dose for each degree is the measure of what the crystal can bear.
  [[nodiscard]] double screening_width_deg() const {
    // In degrees. A still is taken to have had a usual screening shot's exposure.
    constexpr double of_a_still = 0.5;
    const double step_deg = std::fabs(degrees(screening_.experiment.goniometer.step_rad));
    return step_deg > 0 ? step_deg : of_a_still;
  }

  /// `dose` is for each degree, over the screening's.
  [[nodiscard]] bool is_strong_enough(double inverse_d, double dose, PlannedFrames frames) const {
    frames.exposure_factor = dose * frames.oscillation_deg / screening_width_deg();
    return signal_.i_over_sigma(inverse_d, frames) >= wanted_i_over_sigma;
  }

  /// A target may take more dose than the screening had. Without one, the resolution is what that dose gives.
  [[nodiscard]] double attainable_resolution() const {
    constexpr PlannedFrames usual{.oscillation_deg = 0.1, .background_factor = 1, .multiplicity = 3};
    constexpr double coarsest = 20;  // angstrom
    if (signal_.reach() == 0) return std::max(targets_.resolution, screening_.spot_resolution);
    const double dose = targets_.resolution > 0 ? most_dose() : std::min(most_dose(), 1.0);
    const double reached = boundary_of(1 / coarsest, signal_.reach(), [&](double inverse_d) {
      return is_strong_enough(inverse_d, dose, usual);
    });
    return std::max(targets_.resolution, 1 / reached);
  }

  [[nodiscard]] double most_dose() const { return std::min(dose_range, options_.most_exposure_factor); }

  void place_detector() {
    const Geometry& before = screening_.experiment.geometry;
    const double wanted = attainable_resolution();
    const double new_mm = distance_for(wanted, screening_, axes_, options_.nearest_distance_mm);
    geometry_ = at_distance(before, new_mm);
    plan_.distance_mm = screening_.header_distance_mm + new_mm - distance_mm(before.detector);
    constexpr double steps_per_angstrom = 100, rounding = 1e-6;
    const double reached = std::max({wanted, edge_resolution(geometry_), 1.0 / max_inverse_d_of(geometry_)});
    plan_.resolution = std::ceil(reached * steps_per_angstrom - rounding) / steps_per_angstrom;
  }

  void choose_range() {
    // Reflections beside gaps and at the ends of the sweep may be lost. A plan for the lowest Laue group
    // promises a least completeness, so it keeps this much in hand.
    const double in_hand = symmetry_.is_assumed ? 0.015 : 0;
    TurnCoverage coverage({{dual(axes_), geometry_, screening_.experiment.goniometer},
                           symmetry_.rotations,
                           symmetry_.lattice,
                           plan_.resolution,
                           targets_.anomalous},
                          screening_.masked);
    for (const Dataset& each : options_.earlier) coverage.add_earlier(each);
    const CoveredRange range = coverage.shortest(targets_.completeness + in_hand, targets_.multiplicity);
    plan_.start_deg = range.start_deg;
    plan_.range_deg = range.range_deg;
    plan_.completeness = std::max(range.completeness - in_hand, 0.0);
    plan_.multiplicity = range.multiplicity;
    plan_.completeness_before = coverage.completeness_before();
    plan_.reaches_target =
        range.completeness >= targets_.completeness + in_hand && range.multiplicity >= targets_.multiplicity;
  }

  void choose_exposure() {
    const PlannedFrames frames{
        .oscillation_deg = plan_.oscillation_deg,
        .background_factor =
            square(distance_mm(screening_.experiment.geometry.detector) / distance_mm(geometry_.detector)),
        .multiplicity = plan_.multiplicity};
    const double least = std::min(1 / dose_range, most_dose());
    const double dose =
        signal_.reach() == 0 ? std::min(most_dose(), 1.0) : boundary_of(most_dose(), least, [&](double each) {
          return is_strong_enough(1 / plan_.resolution, each, frames);
        });
    plan_.exposure_factor = dose * plan_.oscillation_deg / screening_width_deg();
  }

  /// The dose for each degree stays within this factor of the screening's, since damage is not foreseen.
  static constexpr double dose_range = 4;

  const Screening& screening_;
  const StrategyOptions& options_;
  Targets targets_;
  Mat3 axes_;
  PlannedSymmetry symmetry_;
  SignalModel signal_;
  Geometry geometry_;  // at the planned distance
  Strategy plan_;
};

}  // namespace

Strategy plan_strategy(const Screening& screening, const StrategyOptions& options) {
  return Planner(screening, options).plan();
}

}  // namespace braggd
