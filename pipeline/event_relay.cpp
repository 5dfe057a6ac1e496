#include "pipeline/event_relay.hpp"

#include <spdlog/spdlog.h>

namespace braggd {
namespace {

void deliver_event(SeriesObserver& observer, const SeriesEvent& event) try {
  const SeriesInfo& series = *event.series;
  if (const auto* frame = std::get_if<std::shared_ptr<const FrameResult>>(&event.content))
    return observer.on_frame(series, **frame);
  if (const auto* advice = std::get_if<Advice>(&event.content)) return observer.on_advice(series, *advice);
  if (const auto* reflections = std::get_if<SweepReflections>(&event.content))
    return observer.on_reflections(series, *reflections);
  if (const auto* reduced = std::get_if<SeriesReduced>(&event.content))
    return observer.on_reduced(series, *reduced);
  if (const auto* totals = std::get_if<SeriesTotals>(&event.content)) {
    return totals->end_reason ? observer.on_end(series, *totals) : observer.on_progress(series, *totals);
  }
  observer.on_start(series);
} catch (const std::exception& error) {
  spdlog::error("series {}: a result could not be reported: {}", event.series->id, error.what());
}

}  // namespace

void EventRelay::post(SeriesEvent event) {
  thread_.post([this, event = std::move(event)] {
    delivering_since_ = Clock::now();
    for (SeriesObserver* observer : observers_) deliver_event(*observer, event);
    delivering_since_ = Clock::time_point{};
  });
}

void EventRelay::flush() {
  thread_.flush();
  for (SeriesObserver* observer : observers_) observer->flush();
}

}  // namespace braggd
