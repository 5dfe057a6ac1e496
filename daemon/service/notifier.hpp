// Reports the process's state to systemd, in the protocol of sd_notify(3). Without systemd, nothing is sent.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <optional>
#include <string>

#include "support/clock.hpp"

namespace braggd {

class Notifier {
 public:
  /// Reads NOTIFY_SOCKET and WATCHDOG_USEC.
  explicit Notifier(boost::asio::io_context& io);

  /// Sends a state such as "READY=1", without ever blocking.
  void send(const std::string& state);
  /// Pings the watchdog. This may be called at any rate: at most four pings are sent in each watchdog period.
  void feed_watchdog();

 private:
  boost::asio::local::datagram_protocol::socket socket_;
  boost::asio::local::datagram_protocol::endpoint manager_;
  std::optional<Seconds> watchdog_time_;
  Clock::time_point last_fed_;
};

}  // namespace braggd
