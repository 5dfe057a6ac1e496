#pragma once

#include <memory>
#include <vector>

#include "model/series.hpp"

namespace boost::asio {
class thread_pool;
}

namespace braggd {

/// Tells the observers of each event, in order, on a thread of its own, so that no worker waits for them.
class EventRelay {
 public:
  explicit EventRelay(std::vector<SeriesObserver*> observers);
  EventRelay(const EventRelay&) = delete;
  EventRelay& operator=(const EventRelay&) = delete;
  ~EventRelay();

  void post(SeriesEvent event);

  /// Returns once all that was posted before has been told.
  void flush();

 private:
  std::vector<SeriesObserver*> observers_;
  std::unique_ptr<boost::asio::thread_pool> thread_;
};

}  // namespace braggd
