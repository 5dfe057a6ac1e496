// The daemon's Prometheus metrics. docs/metrics.md is their reference.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <string>

#include <prometheus/gauge.h>
#include "model/results/series.hpp"
#include "model/status/end_outcome.hpp"
#include "model/status/pipeline_status.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

class Metrics final : public SeriesObserver {
 public:
  Metrics();

  void on_start(const SeriesInfo& series) override;
  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;

  /// Called as each summary is published, because a failure to write the files can lower its verdict.
  void take_summary(const SeriesInfo& series, const SeriesTotals& totals, bool is_last);
  /// Called as each piece of advice is published, because some advice does not come from the pipeline.
  void count_advice(const Advice& advice);
  void count_on_end(EndOutcome outcome) { on_end_.at(static_cast<std::size_t>(outcome))->Increment(); }

  /// Returns the metrics in Prometheus' text format. Safe to call while frames are being counted.
  [[nodiscard]] std::string render(const PipelineStatus& status, const StreamStatus& streams) const;

 private:
  prometheus::Registry registry_;
  prometheus::Counter& series_;
  prometheus::Counter& hits_;
  prometheus::Counter& indexed_;
  prometheus::Histogram& latency_;
  prometheus::Histogram& spots_;
  prometheus::Family<prometheus::Counter>& advice_;
  std::vector<prometheus::Gauge*> qualities_;
  std::array<prometheus::Gauge*, grade_names.size()> latest_verdict_{};
  std::array<prometheus::Counter*, grade_names.size()> verdicts_{};
  std::array<prometheus::Counter*, end_outcome_names.size()> on_end_{};
  std::chrono::system_clock::time_point latest_start_;  // of the series that the quality gauges describe
  std::array<prometheus::Counter*, frame_status_names.size()> frames_{};
  std::array<prometheus::Counter*, shed_stage_names.size()> shed_{};
  std::array<prometheus::Histogram*, stage_names.size()> stages_{};
};

/// Renders only the metrics of receiving and forwarding the stream. The relay has no others.
std::string render_stream_metrics(const StreamStatus& streams);

}  // namespace braggd
