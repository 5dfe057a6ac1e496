// Compares a series' results with the simulated truth, so that a fast but wrong answer fails the benchmark.
#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <vector>

#include "ingest/player.hpp"
#include "model/experiment/reference.hpp"
#include "model/results/series.hpp"
#include "simulate/simulation.hpp"

namespace braggd {

/// A simulated series, kept in memory with its truth. Frame numbers beyond its end wrap round to its start.
struct TrueSeries {
  TrueSeries(const Recipe& recipe, std::shared_ptr<Renderer> renderer, int threads);

  [[nodiscard]] SeriesHeader header(std::int64_t frames) const;
  [[nodiscard]] double compressed_bytes() const;  // the mean for one frame
  [[nodiscard]] std::int64_t size() const { return std::ssize(kept.frames); }

  Simulation simulation;
  InMemorySeries kept;
};

/// Whether a lattice has the true cell and orientation: each of its axes is a true lattice vector to within 2
/// %, and the cell volumes agree.
bool is_true_lattice(const Mat3& a_matrix, const Mat3& truth);

using FrameTest = std::function<bool(const FrameResult&)>;

/// Tests that a frame has nearly as many spots as there are bright true spots, and that a sample of its spots
/// lie at true positions.
FrameTest spots_test(const TrueSeries& series);
/// Tests that a frame was integrated, and that its first crystal has the true lattice.
FrameTest lattice_test(const TrueSeries& series);

/// Tests that a frame with a crystal has the true lattice among its own, and that a blank frame has none.
FrameTest hits_test(const TrueSeries& series);

/// The correlation of merged intensities with the true ones.
double correlation_with_truth(std::span<const ReferenceReflection> merged, const TrueCrystal& truth);

/// Tests and times each frame's result. Read its figures only after `wait_for_frames` has returned, or the
/// pipeline is idle.
class Judge final : public SeriesObserver {
 public:
  explicit Judge(FrameTest is_right) : is_right_(std::move(is_right)) {}

  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override;
  void on_reduced(const SeriesInfo& /*series*/, const SeriesReduced& reduced) override {
    merged = reduced.merged;
    stills = reduced.stills;
    finished = reduced.finished;
  }

  void wait_for_frames(std::int64_t count) const;

  /// The fraction that passed the test, among the frames from which no work was shed (left out to keep up).
  [[nodiscard]] double share_right() const { return right_ / (frames() - shed); }
  [[nodiscard]] double frames() const { return static_cast<double>(frames_); }
  [[nodiscard]] StageTimes mean_times() const;

  double spots{}, reflections{}, shed{};
  std::vector<float> latencies_s;  // by frame number
  /// How many frames the merged statistics were behind, at each report while frames were still coming.
  std::vector<std::int64_t> merge_lags;
  Clock::time_point latest_result;
  std::clock_t processor_at_latest{};  // the process's time, when the last frame that was expected was judged
  std::shared_ptr<const MergedData> merged;  // once the series has ended
  std::shared_ptr<const FinishedData> finished;
  std::optional<PlacedStills> stills;

 private:
  FrameTest is_right_;
  StageTimes times_;
  double right_{};
  std::atomic<std::int64_t> frames_{};
};

}  // namespace braggd
