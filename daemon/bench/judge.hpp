// Holds a series' results against the truth, so that a fast wrong answer fails.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "ingest/player.hpp"
#include "model/results/series.hpp"
#include "simulate/simulation.hpp"

namespace braggd {

/// A simulated series, kept in memory with its truth. Frames beyond its end go round it again.
struct TrueSeries {
  TrueSeries(const Recipe& recipe, std::shared_ptr<Renderer> renderer, int threads);

  [[nodiscard]] SeriesHeader header(std::int64_t frames) const;
  [[nodiscard]] double compressed_bytes() const;  // a frame
  [[nodiscard]] std::int64_t size() const { return std::ssize(kept.frames); }

  Simulation simulation;
  KeptSeries kept;
};

/// Cell and orientation both: each lattice's axes are whole numbers of the other's, within 2 %.
bool is_true_lattice(const Mat3& a_matrix, const Mat3& truth);

using FrameTest = std::function<bool(const FrameResult&)>;

/// Whether a frame has most of the bright true spots, and a sample of its spots are true ones.
FrameTest spots_test(const TrueSeries& series);
/// Whether its first crystal has the true lattice, and was integrated.
FrameTest lattice_test(const TrueSeries& series);

/// The correlation of merged intensities with the true ones.
double correlation_with_truth(const MergedData& merged, const TrueCrystal& truth);

/// Its figures may be read once the frames that were sent have been waited for.
class Judge final : public SeriesObserver {
 public:
  explicit Judge(FrameTest is_right) : is_right_(std::move(is_right)) {}

  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;
  void on_reduced(const SeriesInfo& /*series*/, const SeriesReduced& reduced) override {
    merged = reduced.merged;
  }

  void wait_for_frames(std::int64_t count) const;

  /// Among the frames from which no stage was left out.
  [[nodiscard]] double share_right() const { return right_ / (frames() - shed); }
  [[nodiscard]] double frames() const { return static_cast<double>(frames_); }
  [[nodiscard]] StageTimes mean_times() const;

  double spots{}, reflections{}, shed{};
  std::vector<float> latencies_s;  // by frame number
  Clock::time_point latest_result;
  std::shared_ptr<const MergedData> merged;  // once the series has ended

 private:
  FrameTest is_right_;
  StageTimes times_;
  double right_{};
  std::atomic<std::int64_t> frames_{};
};

}  // namespace braggd
