// A process's life under a supervisor: its signals, its readiness and its watchdog.
#pragma once

#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>

#include "daemon/http/health.hpp"
#include "daemon/service/notifier.hpp"

namespace braggd {

class Service {
 public:
  /// Called four times a second, to get the process's health.
  using Examine = std::function<Health()>;
  /// Called on SIGHUP. If it throws, it must have changed nothing.
  using Reload = std::function<void()>;

  /// Once constructed, the service holds signals back until `run` handles them. If `reload` is empty, SIGHUP
  /// ends the process as usual.
  Service(boost::asio::io_context& io, Examine examine, Reload reload);

  /// Runs `io` until SIGTERM or SIGINT comes, or it is stopped.
  void run();

 private:
  void await_signal();
  void reload();
  void watch();

  boost::asio::io_context& io_;
  Examine examine_;
  Reload reload_;
  boost::asio::signal_set signals_;
  boost::asio::steady_timer timer_;
  Notifier notifier_;
  std::optional<std::string> status_;  // the last status that was sent to systemd
};

}  // namespace braggd
