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

/// In seconds: from one GPU stage of a small frame to the latency of a long queue, in steps of about 2.
prometheus::Histogram::BucketBoundaries time_buckets() {
  return {25e-6, 50e-6, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01,
          0.025, 0.05,  0.1,  0.25,   0.5,  1,    2.5,    10};
}

/// A gauge for one quality statistic of the latest series.
struct Quality {
  const char* name;
  const char* help;
  std::optional<double> (*of)(const SeriesTotals&);
};

template <auto Member>
std::optional<double> merged(const SeriesTotals& totals) {
  if (!totals.reduction || !totals.reduction->merge) return std::nullopt;
  return totals.reduction->merge->statistics.to_resolution.*Member;
}

constexpr std::array qualities{
    Quality{"braggd_resolution_angstroms", "The latest series' resolution.",
            [](const SeriesTotals& totals) { return totals.resolution; }},
    Quality{"braggd_completeness_ratio", "Its completeness, to that resolution.",
            merged<&ShellStatistics::completeness>},
    Quality{"braggd_multiplicity", "Its multiplicity.", merged<&ShellStatistics::multiplicity>},
    Quality{"braggd_i_over_sigma", "Its merged I over sigma.", merged<&ShellStatistics::i_over_sigma>},
    Quality{"braggd_r_meas_ratio", "Its Rmeas.", merged<&ShellStatistics::r_meas>},
    Quality{"braggd_cc_half_ratio", "Its CC1/2.", merged<&ShellStatistics::cc_half>}};

void add(auto& family, auto value, const prometheus::Labels& labels = {}) {
  family.Add(labels).Increment(static_cast<double>(value));
}

void add_forwarding(Registry& registry, const ForwardStatus& forward) {
  add(counter(registry, "braggd_forwarded_messages_total", "Messages handed to the writer's socket."),
      forward.messages);
  add(gauge(registry, "braggd_forward_queue_bytes", "Messages that wait for the writer."),
      forward.queued_bytes);
  add(gauge(registry, "braggd_forward_blocked", "1 while that queue is full, and holds the source up."),
      forward.full);
  add(gauge(registry, "braggd_writers", "Writers that are connected."), forward.writers);
  add(counter(registry, "braggd_writer_disconnections_total", "Each may have lost the messages in flight."),
      forward.disconnections);
}

/// The pipeline keeps these counts itself, so they are read afresh for each scrape.
void add_status(Registry& registry, const PipelineStatus& status, std::int64_t unreadable_messages) {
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
  auto& up = gauge(registry, "braggd_worker_up", "0 once its GPU has failed.");
  for (std::size_t i = 0; i < status.workers.size(); ++i) {
    const WorkerStatus& worker = status.workers[i];
    const prometheus::Labels labels{{"worker", std::to_string(i)}, {"device", worker.name}};
    add(frames, worker.frames, labels);
    add(up, worker.why_retired.empty(), labels);
    add(busy, worker.busy_seconds / worker.lanes, labels);
  }
}

}  // namespace

Metrics::Metrics()
    : series_(counter(registry_, "braggd_series_total", "Series started.").Add({})),
      hits_(counter(registry_, "braggd_hits_total", "Frames that show diffraction.").Add({})),
      indexed_(counter(registry_, "braggd_indexed_total", "Frames with at least one lattice.").Add({})),
      latency_(histogram(registry_, "braggd_frame_latency_seconds", "From a frame's arrival to its result.")
                   .Add({}, time_buckets())),
      spots_(histogram(registry_, "braggd_frame_spots", "Spots on a frame, ice aside.")
                 .Add({}, prometheus::Histogram::BucketBoundaries{3, 10, 30, 100, 300, 1000, 3000})),
      advice_(counter(registry_, "braggd_advice_total", "Warnings and decisions, by code.")) {
  for (const char* code : warning_codes) advice_.Add({{"code", code}});
  for (const char* code : decision_codes) advice_.Add({{"code", code}});
  for (const Quality& each : qualities)
    qualities_.emplace_back(&gauge(registry_, each.name, each.help).Add({}))->Set(NAN);
  auto& latest = gauge(registry_, "braggd_verdict", "1 for the latest series' verdict, once it has one.");
  auto& verdicts = counter(registry_, "braggd_verdicts_total", "Series that have ended, by verdict.");
  for (std::size_t i = 0; i < grade_names.size(); ++i) {
    latest_verdict_.at(i) = &latest.Add({{"verdict", grade_names.at(i)}});
    verdicts_.at(i) = &verdicts.Add({{"verdict", grade_names.at(i)}});
  }
  auto& on_end = counter(registry_, "braggd_on_end_total", "Runs of the --on-end program, by their result.");
  for (std::size_t i = 0; i < on_end_.size(); ++i)
    on_end_.at(i) = &on_end.Add({{"result", end_outcome_names.at(i)}});
  auto& frames = counter(registry_, "braggd_frames_total", "Frames reported, by status.");
  for (std::size_t i = 0; i < frames_.size(); ++i)
    frames_.at(i) = &frames.Add({{"status", frame_status_names.at(i)}});
  auto& shed =
      counter(registry_, "braggd_shed_frames_total", "Frames for which a stage was left out under overload.");
  for (std::size_t i = 0; i < shed_.size(); ++i) shed_.at(i) = &shed.Add({{"stage", shed_stage_names.at(i)}});
  auto& stages = histogram(registry_, "braggd_stage_seconds",
                           "Time that a frame spent in each stage that it went through.");
  for (std::size_t i = 0; i < stages_.size(); ++i)
    stages_.at(i) = &stages.Add({{"stage", stage_names.at(i)}}, time_buckets());
}

void Metrics::on_start(const SeriesInfo& series) {
  if (!series.revised) series_.Increment();
}

void Metrics::count_advice(const Advice& advice) { advice_.Add({{"code", advice.code}}).Increment(); }

void Metrics::take_summary(const SeriesInfo& series, const SeriesTotals& totals, bool is_last) {
  if (is_last && totals.verdict) verdicts_.at(static_cast<std::size_t>(totals.verdict->grade))->Increment();
  if (totals.count(FrameStatus::ok) == 0 || series.start_time < latest_start_) return;
  latest_start_ = series.start_time;
  for (std::size_t i = 0; i < qualities.size(); ++i)
    qualities_[i]->Set(qualities.at(i).of(totals).value_or(NAN));
  for (std::size_t i = 0; i < grade_names.size(); ++i)
    latest_verdict_.at(i)->Set(totals.verdict && totals.verdict->grade == static_cast<Grade>(i) ? 1 : 0);
}

void Metrics::on_frame(const SeriesInfo& /*series*/, const FrameResult& frame) {
  frames_.at(static_cast<std::size_t>(frame.status))->Increment();
  if (frame.status != FrameStatus::ok) return;
  spots_.Observe(frame.spots_no_ice);
  for (int i = 0; i < static_cast<int>(frame.shed); ++i) shed_.at(i)->Increment();
  if (frame.hit) hits_.Increment();
  if (!frame.crystals.empty()) indexed_.Increment();
  latency_.Observe(Seconds(Clock::now() - frame.arrival).count());
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (const double seconds = frame.times.seconds.at(i); seconds > 0) stages_.at(i)->Observe(seconds);
  }
}

std::string Metrics::render(const PipelineStatus& status, const StreamStatus& streams) const {
  Registry now;
  add_status(now, status, streams.unreadable_messages);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(registry_.Collect()) + serializer.Serialize(now.Collect()) +
         render_stream_metrics(streams);
}

std::string render_stream_metrics(const StreamStatus& streams) {
  Registry now;
  add(counter(now, "braggd_messages_total", "Messages received."), streams.messages);
  add(gauge(now, "braggd_sources_connected", "Sources that are connected."), streams.connected_sources);
  add(counter(now, "braggd_source_disconnections_total", "Each may have lost the messages in flight."),
      streams.disconnections);
  add(counter(now, "braggd_source_refusals_total",
              "Connections cut for a message over the limit, or a wrong kind of socket."),
      streams.refusals);
  if (streams.forward) add_forwarding(now, *streams.forward);
  if (streams.copies_shed)
    add(counter(now, "braggd_tee_shed_total", "Copies that the daemon was too far behind for."),
        *streams.copies_shed);
  return prometheus::TextSerializer().Serialize(now.Collect());
}

}  // namespace braggd
