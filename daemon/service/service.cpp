#include "daemon/service/service.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

namespace braggd {

Service::Service(boost::asio::io_context& io, Examine examine, Reload reload)
    : io_(io),
      examine_(std::move(examine)),
      reload_(std::move(reload)),
      signals_(io, SIGTERM, SIGINT),
      timer_(io),
      notifier_(io) {
  if (reload_) signals_.add(SIGHUP);
}

void Service::run() {
  notifier_.send("READY=1");
  await_signal();
  watch();
  io_.run();
  notifier_.send("STOPPING=1");
}

void Service::await_signal() {
  signals_.async_wait([this](const boost::system::error_code&, int signal) {
    if (signal != SIGHUP) return io_.stop();
    reload();
    await_signal();
  });
}

void Service::reload() {
  notifier_.send("RELOADING=1");
  try {
    reload_();
  } catch (const std::exception& error) {
    spdlog::error("the old settings stay in force; mend this, and reload again: {}", error.what());
  }
  notifier_.send("READY=1");
}

void Service::watch() {
  constexpr std::chrono::milliseconds interval{250};  // far below the watchdog's period, and costs little
  const Health health = examine_();
  const std::string status =
      health.problems.empty() ? "healthy" : fmt::to_string(fmt::join(health.problems, "; "));
  if (std::exchange(status_, status) != status) notifier_.send("STATUS=" + status);
  if (health.alive) notifier_.feed_watchdog();
  timer_.expires_after(interval);
  timer_.async_wait([this](const boost::system::error_code&) { watch(); });
}

}  // namespace braggd
