#include "pipeline/analysis.hpp"

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/indexer.hpp"
#include "crystal/integration/plan.hpp"
#include "crystal/quantile.hpp"
#include "crystal/spots/ice.hpp"

namespace braggd {
namespace {

/// Books the searches' time apart from the rest of indexing.
class TimedSearch final : public DirectionSearch {
 public:
  TimedSearch(DirectionSearch& search, double& seconds) : search_(search), seconds_(seconds) {}

  std::span<const DirectionPeak> search(std::span<const Vec3> vectors,
                                        const HistogramLayout& layout) override {
    Stopwatch stopwatch;
    const std::span<const DirectionPeak> peaks = search_.search(vectors, layout);
    seconds_ += stopwatch.lap();
    return peaks;
  }

 private:
  DirectionSearch& search_;
  double& seconds_;
};

void count_spots(FoundSpots& found, FrameResult& result) {
  const PixelTotals& totals = found.totals;
  result.spots = std::move(found.spots);
  result.spots_no_ice = static_cast<int>(result.spots.size());
  for (const Spot& spot : result.spots) result.spot_intensity += spot.saturated ? 0 : spot.intensity;
  result.saturated_pixels = totals.saturated_pixels;
  if (totals.background_pixels > 0) {
    result.background =
        static_cast<double>(totals.background_counts) / static_cast<double>(totals.background_pixels);
  }
}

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

void index_and_integrate(const Geometry& geometry, const Goniometer& goniometer, Lane& lane, int image,
                         FrameResult& result) {
  Stopwatch stopwatch;
  const Vec3 sweep = goniometer.axis * static_cast<float>(goniometer.step_rad);
  std::vector<Observation> observations;
  observations.reserve(result.spots.size());
  for (int i = 0; i < std::ssize(result.spots); ++i)
    observations.push_back(observe(geometry, sweep, result.spots[i].centre, i));
  sort_by_resolution(observations);
  remove_ice(observations);
  result.spots_no_ice = static_cast<int>(observations.size());
  if (result.spots_no_ice < spots_for_a_hit) return;
  result.resolution = 1 / quantile(observations, 0.95, [](const Observation& each) { return norm(each.q); });

  TimedSearch search(lane.direction_search(), result.times[Stage::search]);
  const Mat3 to_angle_zero =
      rotation(goniometer.axis, -goniometer.angle_rad(static_cast<double>(result.number) + 0.5));
  for (const LatticeFit& fit : find_lattices(observations, search)) {
    auto [lattice, to_conventional] = describe(fit, observations);
    lattice.a_matrix = to_angle_zero * lattice.a_matrix;
    IntegrationPlan plan = plan_integration(fit, observations, result.spots, geometry, sweep);
    plan.to_conventional = to_conventional;
    Stopwatch integrating;
    result.crystals.push_back({lattice, lane.integrate(image, plan)});
    result.times[Stage::integrate] += integrating.lap();
  }
  count_reflections(result);
  result.times[Stage::refine] =
      stopwatch.lap() - result.times[Stage::search] - result.times[Stage::integrate];
}

Analysis finish_frame(const Frame& frame, FoundSpots found, const StageTimes& times, const Snapshot& snapshot,
                      Lane& lane, int image) {
  if (!found.fault.empty()) return not_analysed(frame, FrameStatus::corrupt, found.fault);
  FrameResult result{.number = frame.number, .arrival = frame.arrival, .times = times};
  result.angle_rad = snapshot.goniometer.angle_rad(static_cast<double>(result.number));
  count_spots(found, result);
  if (snapshot.geometry) index_and_integrate(*snapshot.geometry, snapshot.goniometer, lane, image, result);
  result.hit = result.spots_no_ice >= spots_for_a_hit;
  return {std::move(result), {std::move(found.invalid)}};
}

Analysis failed(const Frame& frame, const std::exception& error) {
  return not_analysed(frame, FrameStatus::skipped, std::string("the worker failed: ") + error.what());
}

}  // namespace

void analyse(std::span<const Frame> batch, const Snapshot& snapshot, Lane& lane,
             const std::function<void(Analysis)>& done) {
  StageTimes times;
  std::vector<FoundSpots> found;
  try {
    found = lane.find_spots(batch, snapshot, times);
  } catch (const std::exception& error) {
    if (batch.size() == 1) return done(failed(batch.front(), error));
    for (const Frame& frame : batch)
      analyse({&frame, 1}, snapshot, lane, done);  // so that only the culprit fails
    return;
  }
  for (double& seconds : times.seconds) seconds /= static_cast<double>(batch.size());

  for (int image = 0; image < std::ssize(batch); ++image) {
    const Frame& frame = batch[image];
    Analysis analysis;
    try {
      analysis = finish_frame(frame, std::move(found[image]), times, snapshot, lane, image);
    } catch (const std::exception& error) {
      analysis = failed(frame, error);
    }
    done(std::move(analysis));
  }
}

}  // namespace braggd
