#pragma once

#include <memory>
#include <vector>

#include "model/results/series.hpp"
#include "support/background_thread.hpp"

namespace braggd {

/// Tells the observers of each event, in order, on a thread of its own, so that no worker waits for them.
class EventRelay {
 public:
  explicit EventRelay(std::vector<SeriesObserver*> observers) : observers_(std::move(observers)) {}

  void post(SeriesEvent event);

  /// Returns once all that was posted before has been told, and the observers have acted on it.
  void flush();
  /// Whether the observers are so far behind that no more frames should be taken on.
  [[nodiscard]] bool is_behind() const { return thread_.backlog() > 4096; }
  /// How long the observers have taken over the event that they are being told; 0 if there is none.
  [[nodiscard]] Seconds time_held() const {
    const Clock::time_point since = telling_since_;
    return since == Clock::time_point{} ? Seconds(0) : Clock::now() - since;
  }

 private:
  std::vector<SeriesObserver*> observers_;
  std::atomic<Clock::time_point> telling_since_{};
  BackgroundThread thread_;
};

}  // namespace braggd
