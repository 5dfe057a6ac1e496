// Carries results from the pipeline to its observers, such as the reporter and the metrics.
#pragma once

#include <memory>
#include <vector>

#include "model/results/series.hpp"
#include "support/background_thread.hpp"

namespace braggd {

/// Delivers each event to the observers, in order, on its own thread, so that no worker waits for an
/// observer.
class EventRelay {
 public:
  explicit EventRelay(std::vector<SeriesObserver*> observers) : observers_(std::move(observers)) {}

  void post(SeriesEvent event);

  /// Returns once every event posted so far has been delivered, and the observers have acted on it.
  void flush();
  /// Whether the observers are so far behind that no more frames should be taken on.
  [[nodiscard]] bool is_behind() const {
    // Bounds the memory of undelivered results, yet lets the observers pause for 2 s at 2 kHz.
    constexpr int max_backlog_events = 4096;
    return thread_.backlog() > max_backlog_events;
  }
  /// How long the observers have spent on the current event; 0 if they are idle.
  [[nodiscard]] Seconds time_held() const {
    const Clock::time_point since = delivering_since_;
    return since == Clock::time_point{} ? Seconds(0) : Clock::now() - since;
  }

 private:
  std::vector<SeriesObserver*> observers_;
  std::atomic<Clock::time_point> delivering_since_{};
  BackgroundThread thread_;
};

}  // namespace braggd
