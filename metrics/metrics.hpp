// The daemon's Prometheus metrics. docs/metrics.md is their reference.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <string>

#include <prometheus/gauge.h>
#include "model/pipeline_status.hpp"
#include "model/series.hpp"

namespace braggd {

class Metrics final : public SeriesObserver {
 public:
  Metrics();

  void on_start(const SeriesInfo& series) override;
  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;
  void on_advice(const SeriesInfo& series, const Advice& advice) override;
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override;
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override { on_progress(series, totals); }

  /// Prometheus' text format. Safe to call while frames are counted.
  [[nodiscard]] std::string render(const PipelineStatus& status, std::int64_t unreadable_messages) const;

 private:
  prometheus::Registry registry_;
  prometheus::Counter& series_;
  prometheus::Counter& hits_;
  prometheus::Counter& indexed_;
  prometheus::Histogram& latency_;
  prometheus::Histogram& spots_;
  prometheus::Family<prometheus::Counter>& advice_;
  std::vector<prometheus::Gauge*> qualities_;
  std::chrono::system_clock::time_point latest_start_;  // of the series that those are from
  std::array<prometheus::Counter*, frame_status_names.size()> frames_{};
  std::array<prometheus::Histogram*, stage_names.size()> stages_{};
};

}  // namespace braggd
