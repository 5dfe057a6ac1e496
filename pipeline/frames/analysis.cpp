#include "pipeline/frames/analysis.hpp"

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/indexer.hpp"
#include "crystal/integration/crowded_still.hpp"
#include "crystal/integration/plan.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/spots/hot_pixels.hpp"
#include "crystal/spots/read_noise.hpp"
#include "pipeline/frames/pixel_figures.hpp"
#include "pipeline/frames/superlattice_probe.hpp"

namespace braggd {
namespace {

/// Times the lattice searches separately from the rest of indexing.
class TimedSearch final : public LatticeSearch {
 public:
  TimedSearch(LatticeSearch& search, double& seconds) : search_(search), seconds_(seconds) {}

  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> vectors,
                                            const HistogramLayout& layout) override {
    return timed([&] { return search_.find_peaks(vectors, layout); });
  }
  std::span<const int> score_directions(std::span<const Vec3> vectors, float length) override {
    return timed([&] { return search_.score_directions(vectors, length); });
  }
  std::span<const Twist> find_twists(std::span<const Vec3> vectors, std::span<const Mat3> axes,
                                     TwistSteps steps) override {
    return timed([&] { return search_.find_twists(vectors, axes, steps); });
  }
  Bases find_bases(std::span<const Vec3> vectors, int searched, const HistogramLayout& layout) override {
    return timed([&] { return search_.find_bases(vectors, searched, layout); });
  }
  MixtureFit fit_mixture(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) override {
    return search_.fit_mixture(spots, problem);
  }

 private:
  template <class Call>
  std::invoke_result_t<Call> timed(Call call) {
    Stopwatch stopwatch;
    const auto result = call();
    seconds_ += stopwatch.lap();
    return result;
  }

  LatticeSearch& search_;
  double& seconds_;
};

void count_reflections(FrameResult& result) {
  double sum = 0;
  for (const IndexedCrystal& crystal : result.crystals) {
    for (const Reflection& reflection : crystal.reflections) {
      if (reflection.state != ReflectionState::integrated) continue;
      ++result.reflections;
      sum += reflection.intensity / reflection.sigma;
    }
  }
  if (result.reflections > 0) result.i_over_sigma = sum / result.reflections;
}

/// Once a rotation is tracking its crystals, a frame only refines their lattices. A full search is made if
/// that fails, unless the frame merely shows the series' known wrong cell.
std::vector<FoundLattice> lattices_on_frame(std::span<const ReciprocalSpot> reciprocal_spots,
                                            const Snapshot& snapshot, LatticeSearch& search,
                                            FrameUpdate& frame_update) {
  const Indexer indexer{search, snapshot.given_cell, snapshot.learnt_cells, &frame_update.other_cell};
  std::vector<FoundLattice> lattices;
  if (!snapshot.tracked.empty()) lattices = indexer.follow(reciprocal_spots, snapshot.tracked);
  if (lattices.empty() &&
      !(snapshot.other_cell && indexer.fits_other_cell(*snapshot.other_cell, reciprocal_spots)))
    lattices = indexer.find_all(reciprocal_spots);
  if (!lattices.empty()) frame_update.other_cell.reset();
  return lattices;
}

/// The frame's resolution in angstrom, from the 95th percentile of the spots' 1/d. The percentile ignores a
/// few false spots at high angle. If the frame has a lattice, only its indexed spots count.
double resolution_of(std::span<const ReciprocalSpot> reciprocal_spots,
                     std::span<const FoundLattice> lattices) {
  constexpr double resolution_quantile = 0.95;
  if (lattices.empty())
    return 1 / quantile(reciprocal_spots, resolution_quantile,
                        [](const ReciprocalSpot& each) { return norm(each.q); });
  return 1 / quantile(lattices.front().fit.indexed, resolution_quantile, [&](const IndexedSpot& each) {
           return norm(reciprocal_spots[each.reciprocal_spot].q);
         });
}

StoredCrystals still_for_storage(std::int64_t frame, const IndexedCrystal& crystal,
                                 const IntegrationPlan& plan) {
  const Mat3 conventional_cb_op = transposed(plan.to_conventional);
  const Mat3 to_primitive = dual(plan.to_conventional);
  StoredCrystals stored;
  for (Reflection reflection : crystal.reflections) {
    reflection.index = reindexed(reflection.index, to_primitive);
    // The merge must know which reflections it lost to overloads.
    if (reflection.state == ReflectionState::saturated ||
        (reflection.state == ReflectionState::integrated && reflection.fitted_sigma > 0))
      stored.reflections.push_back(reflection);
  }
  stored.stills = {{.frame = frame,
                    .a_matrix = plan.a_matrix,
                    .spread = plan.spread,
                    .bravais = crystal.lattice.bravais,
                    .conventional_cb_op = conventional_cb_op,
                    .indexed_spots = crystal.lattice.indexed_spots,
                    .rmsd_px = static_cast<float>(crystal.lattice.rmsd_px),
                    .resolution = 1 / plan.max_inverse_d,
                    .wavelength = plan.geometry.wavelength,
                    .first_reflection = 0,
                    .reflections = std::ssize(stored.reflections)}};
  return stored;
}

CrystalSpots spots_of(const FoundLattice& lattice, std::span<const ReciprocalSpot> reciprocal_spots,
                      std::span<const SpotCentroid> places, const Snapshot& snapshot) {
  CrystalSpots crystal{.rotations = lattice.symmetry.rotations};
  crystal.add(lattice.fit, reciprocal_spots, places);
  if (snapshot.given_cell && lattice.prior == given_cell_prior)
    crystal.expected = snapshot.given_cell->a_matrix;
  return crystal;
}

/// Centroids are accurate to a fraction of a spot's radius. If no cell is known, a lattice that misses them
/// by several radii is more likely a large cell that fits by chance than the true cell in a poor geometry.
bool misses_its_spots(const FoundLattice& lattice, std::span<const ReciprocalSpot> reciprocal_spots,
                      const FrameResult& result) {
  constexpr double max_rmsd_radii = 2.5;  // empirical; sound data stay below 1 (docs/verdicts.md)
  if (lattice.prior != any_lattice) return false;
  double sum = 0;
  for (const auto [x, y] : misses_within_panels(lattice.fit, lattice.fit.indexed, reciprocal_spots))
    sum += square(x) + square(y);
  return sum >
         square(max_rmsd_radii * result.spot_radius_px) * static_cast<double>(lattice.fit.indexed.size());
}

bool is_searched(const FrameResult& result, const Snapshot& snapshot) {
  return result.shed == Shed::nothing && (!snapshot.searches_rarely || result.number % searched_one_in == 0);
}

/// Integrates a lattice, on the larger cell if it is the strong part of the series' superlattice.
template <class Integrate>
IntegratedLattice integrate_enlarged(FoundLattice lattice, std::span<const ReciprocalSpot> reciprocal_spots,
                                     const Snapshot& snapshot, Integrate integrate) {
  std::vector<IntegratedLattice> candidates;
  if (snapshot.superlattice) {
    for (FoundLattice& larger : enlargements_of(lattice, *snapshot.superlattice, reciprocal_spots))
      candidates.push_back(integrate(std::move(larger)));
  }
  return candidates.empty() ? integrate(std::move(lattice)) : best_integrated(std::move(candidates));
}

/// Fills in the frame's crystals, and replaces any lattice that has been given a larger cell. A rotation's
/// frames are integrated again later, so only a still needs its overlaps and ice resolved here.
void integrate_crystals(std::span<FoundLattice> lattices, std::span<const ReciprocalSpot> reciprocal_spots,
                        const Experiment& experiment, const Snapshot& snapshot, Lane& lane, int image,
                        Analysis& analysis) {
  FrameResult& result = analysis.result;
  FrameUpdate& frame_update = analysis.frame_update;
  const auto integrate = [&](FoundLattice lattice) {
    const IntegrationPlan plan =
        plan_integration(lattice, reciprocal_spots, result.spots, experiment, result.number);
    Stopwatch stopwatch;
    std::vector<Reflection> reflections = lane.integrate(image, plan);
    result.times[Stage::integrate] += stopwatch.lap();
    return IntegratedLattice{std::move(lattice), plan, std::move(reflections)};
  };
  std::vector<IntegrationPlan> plans;
  for (FoundLattice& lattice : lattices) {
    IntegratedLattice integrated =
        integrate_enlarged(std::move(lattice), reciprocal_spots, snapshot, integrate);
    lattice = std::move(integrated.found);
    plans.push_back(integrated.plan);
    result.crystals.push_back({describe(lattice, reciprocal_spots), std::move(integrated.reflections),
                               integrated.plan.spread, integrated.plan.max_inverse_d});
  }
  Stopwatch stopwatch;
  if (snapshot.wants_fractions && !lattices.empty()) {
    frame_update.fractions = std::make_shared<const FractionSample>(FractionSample{
        lattices.front().crystal(),
        {lattices.front().fit, reciprocal_spots, unindexed_spots(reciprocal_spots, lattices),
         frame_update.spots},
        snapshot.wants_probes
            ? std::optional(probe_fractions(plans, result.crystals.front().reflections, lane, image))
            : std::nullopt});
  }
  auto* const stills = std::get_if<StillsUpdate>(&frame_update.kept);
  if (stills != nullptr)
    resolve_overlaps_and_ice(result.crystals, plans, snapshot.ice_background | frame_update.ice_rings, lane,
                             image);
  result.times[Stage::integrate] += stopwatch.lap();
  for (std::size_t i = 0; i < plans.size() && stills != nullptr; ++i)
    stills->crystals.append(still_for_storage(result.number, result.crystals[i], plans[i]));
}

void index_and_integrate(const Experiment& experiment, const Snapshot& snapshot, Lane& lane, int image,
                         Analysis& analysis) {
  FrameResult& result = analysis.result;
  FrameUpdate& frame_update = analysis.frame_update;
  Stopwatch stopwatch;
  for (const Spot& spot : result.spots)
    frame_update.spots.push_back({spot.centre, static_cast<double>(result.number) + 0.5, spot.intensity});
  std::vector<ReciprocalSpot> reciprocal_spots = map_to_reciprocal_space(experiment, frame_update.spots);
  const std::size_t with_ice = reciprocal_spots.size();
  frame_update.ice_rings = remove_ice(reciprocal_spots, snapshot.ice_rings);
  result.shows_ice = frame_update.ice_rings.any();
  result.spots_no_ice -= static_cast<int>(with_ice - reciprocal_spots.size());

  TimedSearch search(lane.lattice_search(), result.times[Stage::search]);
  std::vector<FoundLattice> lattices;
  if (is_searched(result, snapshot)) {
    lattices = lattices_on_frame(reciprocal_spots, snapshot, search, frame_update);
    std::erase_if(lattices,
                  [&](const FoundLattice& each) { return misses_its_spots(each, reciprocal_spots, result); });
    frame_update.searched_hit = !lattices.empty() || std::ssize(reciprocal_spots) >= spots_for_a_hit;
  }
  if (!lattices.empty() || std::ssize(reciprocal_spots) >= spots_for_a_hit)
    result.resolution = resolution_of(reciprocal_spots, lattices);
  auto* const stills = std::get_if<StillsUpdate>(&frame_update.kept);
  integrate_crystals(lattices, reciprocal_spots, experiment, snapshot, lane, image, analysis);
  if (auto* rotation = std::get_if<RotationUpdate>(&frame_update.kept);
      rotation != nullptr && !lattices.empty())
    rotation->lab_a_matrix =
        transposed(experiment.goniometer.rotation_to_zero(static_cast<double>(result.number) + 0.5)) *
        lattices.front().fit.a_matrix;
  if (stills != nullptr && snapshot.wants_crystal_spots && !lattices.empty())
    stills->strongest = {spots_of(lattices.front(), reciprocal_spots, frame_update.spots, snapshot),
                         beam_centre(experiment.geometry)};
  count_reflections(result);
  frame_update.lattices = static_cast<int>(lattices.size());
  result.times[Stage::refine] =
      stopwatch.lap() - result.times[Stage::search] - result.times[Stage::integrate];
}

Analysis finish_frame(const Frame& frame, FoundSpots found, const StageTimes& times, const Snapshot& snapshot,
                      Lane& lane, int image, Shed shed) {
  if (!found.fault.empty()) return not_analysed(frame, FrameStatus::corrupt, found.fault);
  Analysis analysis{{.number = frame.number, .arrival = frame.arrival, .times = times, .shed = shed},
                    {.analysed = true, .invalid_pixels = std::move(found.invalid)}};
  auto& [result, frame_update] = analysis;
  result.angle_rad = snapshot.goniometer.angle_rad(static_cast<double>(result.number));
  frame_update.response = snapshot.thresholds_for(frame.format).response;
  frame_update.overloads =
      count_overloads(found.spots, std::min(snapshot.saturation, frame.format.all_ones()));
  count_spots(frame, found, result);
  if (snapshot.keep == Keep::rotation_frames)
    frame_update.kept.emplace<RotationUpdate>(RotationUpdate{frame, result.spots}).frame.device_copy =
        found.device_copy;
  if (snapshot.keep == Keep::stills) frame_update.kept = StillsUpdate{.provisional = snapshot.provisional};
  if (snapshot.geometry) {
    index_and_integrate({snapshot.geometry_for(frame), snapshot.goniometer}, snapshot, lane, image, analysis);
  }
  if (!found.radial_sums.empty()) {
    result.radial_profile = radial_profile_of(frame, found.radial_sums, snapshot.radial_shells);
    frame_update.radial_sums = std::move(found.radial_sums);
  }
  result.hit = result.spots_no_ice >= spots_for_a_hit || !result.crystals.empty();
  if (shed == Shed::all_but_spots) return {std::move(result)};
  // With no lattice to explain them, sharp reflections would pass for hot pixels.
  if (is_searched(result, snapshot))
    frame_update.specks = unexplained_specks(std::move(found.specks), result.crystals);
  if (snapshot.wants_background) frame_update.background_bins = lane.background_bins(image);
  if (snapshot.provisional && result.hit && shed == Shed::nothing)
    std::get<StillsUpdate>(frame_update.kept).to_redo = frame;
  return analysis;
}

Analysis skipped_after_error(const Frame& frame, const std::exception& error) {
  return not_analysed(frame, FrameStatus::skipped, std::string("the worker failed: ") + error.what());
}

/// Spots cannot be told from noise until the read noise is known, so the frame is decoded once to measure it.
Snapshot with_read_noise(Snapshot snapshot, const Frame& frame, Lane& lane) try {
  snapshot.wants_read_noise = false;
  StageTimes times;
  if (lane.find_spots({&frame, 1}, snapshot, times).front().fault.empty())
    snapshot.thresholds.response.read_noise =
        read_noise_of(lane.pixels(0), frame.format, snapshot.mask->masked);
  return snapshot;
} catch (const std::exception&) {
  return snapshot;  // the frame's analysis meets the same error, and reports it
}

}  // namespace

void analyse(std::span<const Frame> batch, const Snapshot& snapshot, Lane& lane,
             const std::function<void(Analysis)>& done, Shed shed) {
  if (shed != Shed::nothing && snapshot.wants_profiles()) {
    Snapshot without_profiles = snapshot;
    without_profiles.radial_shells = {};
    return analyse(batch, without_profiles, lane, done, shed);
  }
  if (snapshot.wants_read_noise && batch.front().format.negatives == Negatives::noise) {
    for (const Frame& frame : batch)
      analyse({&frame, 1}, with_read_noise(snapshot, frame, lane), lane, done, shed);
    return;
  }
  StageTimes times;
  std::vector<FoundSpots> found;
  try {
    found = lane.find_spots(batch, snapshot, times);
  } catch (const std::exception& error) {
    if (batch.size() == 1) return done(skipped_after_error(batch.front(), error));
    for (const Frame& frame : batch)
      analyse({&frame, 1}, snapshot, lane, done, shed);  // so that only the bad frame fails
    return;
  }
  for (double& seconds : times.seconds) seconds /= static_cast<double>(batch.size());

  for (int image = 0; image < std::ssize(batch); ++image) {
    const Frame& frame = batch[image];
    Analysis analysis;
    try {
      analysis = finish_frame(frame, std::move(found[image]), times, snapshot, lane, image, shed);
    } catch (const std::exception& error) {
      analysis = skipped_after_error(frame, error);
    }
    done(std::move(analysis));
  }
}

}  // namespace braggd
