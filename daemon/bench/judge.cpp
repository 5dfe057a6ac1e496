#include "daemon/bench/judge.hpp"

#include <thread>

#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// The true spot positions of one frame, sorted by y.
struct TrueSpotPositions {
  std::vector<PixelPosition> by_row;
  std::size_t bright{};

  explicit TrueSpotPositions(const std::vector<TrueSpot>& spots) {
    constexpr float bright_counts = 100;  // well above the simulated background, so it should be found
    for (const TrueSpot& spot : spots) {
      by_row.push_back(spot.painted.centre);
      bright += spot.painted.counts > bright_counts ? 1 : 0;
    }
    std::ranges::sort(by_row, {}, &PixelPosition::y);
  }

  [[nodiscard]] bool has(PixelPosition at) const {
    // Above a weak spot's centroid error, and well below the spots' spacing.
    constexpr float tolerance_px = 1.5F;
    return std::any_of(std::ranges::lower_bound(by_row, at.y - tolerance_px, {}, &PixelPosition::y),
                       std::ranges::upper_bound(by_row, at.y + tolerance_px, {}, &PixelPosition::y),
                       [&](PixelPosition each) { return std::fabs(each.x - at.x) < tolerance_px; });
  }
};

/// By frame; empty for a blank one. They are drawn beforehand, so that a test does not slow the benchmark.
std::vector<std::optional<Mat3>> true_a_matrices(const TrueSeries& series) {
  std::vector<std::optional<Mat3>> truths(series.size());
  for (std::int64_t i = 0; i < series.size(); ++i) truths[i] = series.simulation.a_matrix(i);
  return truths;
}

}  // namespace

TrueSeries::TrueSeries(const Recipe& recipe, std::shared_ptr<Renderer> renderer, int threads)
    : simulation(recipe, std::move(renderer)), kept(simulation, threads) {}

SeriesHeader TrueSeries::header(std::int64_t frames) const {
  SeriesHeader header = kept.header();
  header.frames_expected = frames;
  return header;
}

double TrueSeries::compressed_bytes() const {
  double bytes = 0;
  for (const Frame& frame : kept.frames) bytes += static_cast<double>(frame.data.span.size());
  return bytes / static_cast<double>(size());
}

bool is_true_lattice(const Mat3& a_matrix, const Mat3& truth) {
  // Both are fractions. They exceed the errors of a refined still, and are far below those of a wrong
  // lattice.
  constexpr float axis_tolerance = 0.02F, volume_tolerance = 0.05F;
  const Mat3 axes = dual(a_matrix);
  const auto is_true_vector = [&](Vec3 axis) {
    return norm(dual(truth) * nearest_whole(project(truth, axis)) - axis) < axis_tolerance * norm(axis);
  };
  return is_true_vector(axes.a) && is_true_vector(axes.b) && is_true_vector(axes.c) &&
         std::fabs(std::fabs(determinant(axes) * determinant(truth)) - 1) < volume_tolerance;
}

FrameTest spots_test(const TrueSeries& series) {
  std::vector<TrueSpotPositions> truths;
  truths.reserve(series.size());
  for (std::int64_t i = 0; i < series.size(); ++i) truths.emplace_back(series.simulation.spots(i));
  return [truths = std::move(truths)](const FrameResult& frame) {
    // Only a sample is checked, so that the test does not slow the benchmark. A few spots may be noise or
    // overlaps.
    constexpr std::size_t sampled = 16, most_strays = 2;
    // More than three quarters of the bright spots must be found. Some of them fall in module gaps.
    constexpr std::size_t least_quarters = 3;
    const TrueSpotPositions& truth = truths[frame.number % truths.size()];
    if (4 * frame.spots.size() <= least_quarters * truth.bright) return false;
    std::size_t strays = 0;
    for (std::size_t i = 0; i < sampled; ++i)
      strays += truth.has(frame.spots[i * frame.spots.size() / sampled].centre) ? 0 : 1;
    return strays <= most_strays;
  };
}

FrameTest lattice_test(const TrueSeries& series) {
  return [truths = true_a_matrices(series)](const FrameResult& frame) {
    return frame.reflections > 0 && is_true_lattice(frame.crystals.front().lattice.a_matrix,
                                                    truths[frame.number % truths.size()].value_or(Mat3{}));
  };
}

FrameTest hits_test(const TrueSeries& series) {
  return [truths = true_a_matrices(series)](const FrameResult& frame) {
    const std::optional<Mat3>& truth = truths[frame.number % truths.size()];
    if (!truth) return frame.crystals.empty();
    return std::ranges::any_of(frame.crystals, [&](const IndexedCrystal& each) {
      return is_true_lattice(each.lattice.a_matrix, *truth);
    });
  };
}

double correlation_with_truth(std::span<const ReferenceReflection> merged, const TrueCrystal& truth) {
  const auto true_intensity = [&](Miller index) {
    const auto found = std::ranges::equal_range(truth.reflections, index, {}, &TrueReflection::index);
    return found.empty() ? 0.0 : found.front().intensity;
  };
  double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  for (const ReferenceReflection& each : merged) {
    if (!each.intensity) continue;
    const auto [h, k, l] = each.index;
    // The merged mean covers both Friedel mates. Their sum will do, since a correlation ignores scale.
    const double seen = *each.intensity, expected = true_intensity({h, k, l}) + true_intensity({-h, -k, -l});
    count += 1, x += seen, y += expected;
    xx += seen * seen, xy += seen * expected, yy += expected * expected;
  }
  return (count * xy - x * y) / std::sqrt((count * xx - x * x) * (count * yy - y * y));
}

void Judge::on_frame(const SeriesInfo& series, const FrameResult& frame) {
  latest_result = Clock::now();
  if (frames_ + 1 == series.frames_expected) processor_at_latest = std::clock();
  latencies_s.resize(std::max<std::size_t>(latencies_s.size(), frame.number + 1));
  latencies_s[frame.number] = static_cast<float>(Seconds(latest_result - frame.arrival).count());
  spots += static_cast<double>(frame.spots.size());
  reflections += frame.reflections;
  if (frame.shed != Shed::nothing || frame.status == FrameStatus::skipped) {
    ++shed;
  } else if (is_right_(frame)) {
    ++right_;
  }
  for (std::size_t i = 0; i < stage_names.size(); ++i) times_.seconds.at(i) += frame.times.seconds.at(i);
  ++frames_;
}

void Judge::on_progress(const SeriesInfo& series, const SeriesTotals& totals) {
  const std::int64_t analysed = totals.count(FrameStatus::ok);
  if (totals.reduction && totals.reduction->merge && analysed < series.frames_expected)
    merge_lags.push_back(analysed - totals.reduction->frames_merged);
}

void Judge::wait_for_frames(std::int64_t count) const {
  while (frames_ < count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

StageTimes Judge::mean_times() const {
  StageTimes mean = times_;
  for (double& seconds : mean.seconds) seconds /= frames();
  return mean;
}

}  // namespace braggd
