// What systemd is told, in the protocol of sd_notify(3). Without systemd, nothing is sent.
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

  /// Such as "READY=1". It never waits.
  void send(const std::string& state);
  /// Call it as often as you like: only four pings go out in the watchdog's time.
  void feed_watchdog();

 private:
  boost::asio::local::datagram_protocol::socket socket_;
  boost::asio::local::datagram_protocol::endpoint manager_;
  std::optional<Seconds> watchdog_time_;
  Clock::time_point last_fed_;
};

}  // namespace braggd
