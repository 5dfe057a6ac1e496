#include "metrics/metrics.hpp"

#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>

namespace braggd {
namespace {

using prometheus::Registry;

auto& counter(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

auto& gauge(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

auto& histogram(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

prometheus::Histogram::BucketBoundaries time_buckets() {
  return {25e-6, 50e-6, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01,
          0.025, 0.05,  0.1,  0.25,   0.5,  1,    2.5,    10};
}

/// What the pipeline keeps count of itself is read afresh for each scrape.
void add_status(Registry& registry, const PipelineStatus& status, std::int64_t unreadable_messages) {
  const auto add = [](auto& family, auto value, const prometheus::Labels& labels = {}) {
    family.Add(labels).Increment(static_cast<double>(value));
  };
  add(counter(registry, "braggd_received_bytes_total", "Compressed pixel data received."),
      status.received_bytes);
  add(counter(registry, "braggd_dropped_frames_total",
              "Frames that came twice, too late, or far out of sequence."),
      status.dropped_frames);
  add(counter(registry, "braggd_unreadable_messages_total",
              "Messages that could not be assigned to a frame or series."),
      unreadable_messages);
  add(gauge(registry, "braggd_queue_frames", "Frames that wait or are being analysed."),
      status.queued_frames);
  add(gauge(registry, "braggd_queue_bytes", "Their compressed size."), status.queued_bytes);
  add(gauge(registry, "braggd_open_series", "Series that have started and not ended."), status.open_series);

  auto& frames = counter(registry, "braggd_worker_frames_total", "Frames that each worker finished.");
  auto& busy = counter(registry, "braggd_worker_busy_seconds_total",
                       "Busy time, averaged over a worker's lanes: its rate is the load, from 0 to 1.");
  for (std::size_t i = 0; i < status.workers.size(); ++i) {
    const WorkerStatus& worker = status.workers[i];
    const prometheus::Labels labels{{"worker", std::to_string(i)}, {"device", worker.name}};
    add(frames, worker.frames, labels);
    add(busy, worker.busy_seconds / worker.lanes, labels);
  }
}

}  // namespace

Metrics::Metrics()
    : series_(counter(registry_, "braggd_series_total", "Series started.").Add({})),
      hits_(counter(registry_, "braggd_hits_total", "Frames that show diffraction.").Add({})),
      indexed_(counter(registry_, "braggd_indexed_total", "Frames with at least one lattice.").Add({})),
      latency_(histogram(registry_, "braggd_frame_latency_seconds", "From a frame's arrival to its result.")
                   .Add({}, time_buckets())) {
  auto& frames = counter(registry_, "braggd_frames_total", "Frames reported, by status.");
  for (std::size_t i = 0; i < frames_.size(); ++i)
    frames_.at(i) = &frames.Add({{"status", frame_status_names.at(i)}});
  auto& stages = histogram(registry_, "braggd_stage_seconds",
                           "Time that a frame spent in each stage that it went through.");
  for (std::size_t i = 0; i < stages_.size(); ++i)
    stages_.at(i) = &stages.Add({{"stage", stage_names.at(i)}}, time_buckets());
}

void Metrics::on_start(const SeriesInfo& /*series*/) { series_.Increment(); }

void Metrics::on_frame(const SeriesInfo& /*series*/, const FrameResult& frame) {
  frames_.at(static_cast<std::size_t>(frame.status))->Increment();
  if (frame.status != FrameStatus::ok) return;
  if (frame.hit) hits_.Increment();
  if (!frame.crystals.empty()) indexed_.Increment();
  latency_.Observe(Seconds(Clock::now() - frame.arrival).count());
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (const double seconds = frame.times.seconds.at(i); seconds > 0) stages_.at(i)->Observe(seconds);
  }
}

std::string Metrics::render(const PipelineStatus& status, std::int64_t unreadable_messages) const {
  Registry now;
  add_status(now, status, unreadable_messages);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(registry_.Collect()) + serializer.Serialize(now.Collect());
}

}  // namespace braggd
