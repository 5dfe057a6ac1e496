#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <future>
#include <latch>
#include <thread>

#include "daemon/http/health.hpp"
#include "daemon/service/daemon.hpp"
#include "ingest/stream/receiver.hpp"
#include "ingest/stream/sender.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

/// Stands in for systemd, for any daemon that is made while it lives.
class Supervisor {
 public:
  Supervisor() {
    setenv("NOTIFY_SOCKET", socket_.local_endpoint().path().c_str(), 1);
    setenv("WATCHDOG_USEC", "400000", 1);
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { unsetenv("NOTIFY_SOCKET"); }

  std::string hear() {
    std::array<char, 256> text{};
    return {text.data(), socket_.receive(boost::asio::buffer(text))};
  }
  std::string hear_other_than_pings() {
    std::string heard = hear();
    while (heard == "WATCHDOG=1") heard = hear();
    return heard;
  }

 private:
  test::TemporaryFolder folder_;
  boost::asio::io_context io_;
  boost::asio::local::datagram_protocol::socket socket_{io_, (folder_.path / "notify").string()};
};

class HeldObserver final : public SeriesObserver {
 public:
  explicit HeldObserver(std::latch& gate) : gate_(gate) {}
  void on_frame(const SeriesInfo& /*series*/, const FrameResult& /*frame*/) override { gate_.wait(); }

 private:
  std::latch& gate_;
};

TEST_CASE("the watchdog is fed only while frames and their results move") {
  const bool hold_the_lane = GENERATE(true, false);
  std::latch gate(1);
  HeldObserver observer(gate);
  const Analyse held = [&](auto frames, const auto& snapshot, auto& lane, const auto& done, Shed shed) {
    gate.wait();
    analyse(frames, snapshot, lane, done, shed);
  };
  Supervisor systemd;
  Sender detector("tcp://127.0.0.1:*");
  Daemon daemon({.compute = {{"cpu"}, 1},
                 .sources = {detector.endpoint()},
                 .publish = "tcp://127.0.0.1:*",
                 .http = "127.0.0.1:0",
                 .stuck_timeout_s = 1},
                hold_the_lane ? nullptr : &observer, {}, hold_the_lane ? held : Analyse(analyse));
  std::future<int> running = std::async(std::launch::async, &Daemon::run, &daemon);
  for (const char* expected : {"READY=1", "STATUS=healthy", "WATCHDOG=1", "WATCHDOG=1"})
    CHECK(systemd.hear() == expected);

  detector.send({"a", test::Canvas({64, 64}, 2, 0.5).frame()});
  CHECK(systemd.hear_other_than_pings() == "STATUS=frames are waiting, and none is being finished");
  std::this_thread::sleep_for(Seconds(1));  // time for several pings
  gate.count_down();
  CHECK(systemd.hear() == "STATUS=healthy");
  CHECK(systemd.hear() == "WATCHDOG=1");

  daemon.stop();
  CHECK(systemd.hear_other_than_pings() == "STOPPING=1");
  CHECK(running.get() == 0);
}

TEST_CASE("a source that is no longer read calls for a restart") {
  std::latch gate(1);
  Sender detector("tcp://127.0.0.1:*");
  const Receiver receiver({.sources = {detector.endpoint()}, .stuck_timeout = Seconds(0.5)},
                          [&](int /*source*/, const DetectorMessage& /*message*/) { gate.wait(); });
  const auto comes_to_be_alive = [&](bool wanted) {
    for (int tries = 0; tries < 6000; ++tries, std::this_thread::sleep_for(Seconds(0.01))) {
      if (health_of(receiver.status()).alive == wanted) return true;
    }
    return false;
  };
  detector.send({"a", test::Canvas({64, 64}, 2, 0.5).frame()});
  CHECK(comes_to_be_alive(false));
  gate.count_down();
  CHECK(comes_to_be_alive(true));
}

}  // namespace
}  // namespace braggd
