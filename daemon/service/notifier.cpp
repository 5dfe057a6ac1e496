#include "daemon/service/notifier.hpp"

#include <cstdlib>

namespace braggd {

Notifier::Notifier(boost::asio::io_context& io) : socket_(io) {
  const char* const address = std::getenv("NOTIFY_SOCKET");
  if (address == nullptr) return;
  std::string path = address;
  if (path.starts_with('@')) path.front() = '\0';  // an abstract name
  manager_.path(path);
  socket_.open();
  socket_.non_blocking(true);
  if (const char* const microseconds = std::getenv("WATCHDOG_USEC"))
    watchdog_time_ = Seconds(std::atof(microseconds) / 1e6);
}

void Notifier::send(const std::string& state) {
  boost::system::error_code missed;  // a manager that does not listen must not stop the frames
  if (socket_.is_open()) socket_.send_to(boost::asio::buffer(state), manager_, 0, missed);
}

void Notifier::feed_watchdog() {
  constexpr int pings_per_period = 4;  // so that a late or lost ping does not trigger a restart
  if (!watchdog_time_ || Clock::now() - last_fed_ < *watchdog_time_ / pings_per_period) return;
  last_fed_ = Clock::now();
  send("WATCHDOG=1");
}

}  // namespace braggd
