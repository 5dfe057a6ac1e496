#include "pipeline/event_relay.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>

namespace braggd {
namespace {

void tell(SeriesObserver& observer, const SeriesEvent& event) try {
  const SeriesInfo& series = *event.series;
  if (const auto* frame = std::get_if<FrameResult>(&event.content)) return observer.on_frame(series, *frame);
  if (const auto* advice = std::get_if<Advice>(&event.content)) return observer.on_advice(series, *advice);
  if (const auto* totals = std::get_if<SeriesTotals>(&event.content)) {
    return totals->end_reason ? observer.on_end(series, *totals) : observer.on_progress(series, *totals);
  }
  observer.on_start(series);
} catch (const std::exception& error) {
  spdlog::error("series {}: a result could not be reported: {}", event.series->id, error.what());
}

}  // namespace

EventRelay::EventRelay(std::vector<SeriesObserver*> observers)
    : observers_(std::move(observers)), thread_(std::make_unique<boost::asio::thread_pool>(1)) {}

EventRelay::~EventRelay() { thread_->join(); }

void EventRelay::post(SeriesEvent event) {
  boost::asio::post(*thread_, [this, event = std::move(event)] {
    for (SeriesObserver* observer : observers_) tell(*observer, event);
  });
}

void EventRelay::flush() {
  std::promise<void> reached;
  const std::future<void> done = reached.get_future();
  boost::asio::post(*thread_, [reached = std::move(reached)]() mutable { reached.set_value(); });
  done.wait();
}

}  // namespace braggd
