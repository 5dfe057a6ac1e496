// Rows 4, 5, `lag` and `host`, in which frames reach the daemon over loopback TCP.
#include <fmt/format.h>
#include <deque>
#include <numeric>
#include <thread>

#include "crystal/numerics/quantile.hpp"
#include "daemon/bench/bench.hpp"
#include "daemon/bench/feed.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/service/daemon.hpp"
#include "ingest/stream/sender.hpp"

namespace braggd {
namespace {

/// A simulated detector with one or more connections. It uses Stream1, which can send pixels without copying
/// them.
class BenchDetector {
 public:
  BenchDetector(const TrueSeries& series, int connections) : series_(series) {
    for (int i = 0; i < connections; ++i) senders_.emplace_back("tcp://127.0.0.1:*", Protocol::stream1);
  }

  [[nodiscard]] std::vector<std::string> endpoints() const {
    std::vector<std::string> all(senders_.size());
    std::ranges::transform(senders_, all.begin(), &Sender::endpoint);
    return all;
  }

  void start(std::int64_t frames) {
    for (Sender& sender : senders_) sender.send({"bench", series_.header(frames)});
    constexpr std::chrono::milliseconds arm_to_trigger{200};  // lets the daemon prepare, as at a beamline
    std::this_thread::sleep_for(arm_to_trigger);
  }

  /// Sends the next frames, and returns the time at which sending began.
  Clock::time_point send(std::int64_t frames, double rate_hz = 0) {
    const Clock::time_point began = Clock::now();
    for (std::int64_t i = 0; i < frames; ++i, ++sent_) {
      if (rate_hz > 0) std::this_thread::sleep_until(began + Seconds(static_cast<double>(i) / rate_hz));
      senders_[sent_ % senders_.size()].send({"bench", series_.kept.frame(sent_)});
    }
    return began;
  }

  void end() {
    for (Sender& sender : senders_) sender.send({"bench", SeriesEnd{}});
  }

 private:
  const TrueSeries& series_;
  std::deque<Sender> senders_;
  std::int64_t sent_{};
};

/// Counts messages and discards them, which shows the highest rate that ZeroMQ can deliver.
class BareReceiver {
 public:
  BareReceiver(const std::string& endpoint, zmq::socket_type type) : socket_(context_, type) {
    constexpr int poll_ms = 50;  // how soon the thread notices a stop request
    socket_.set(zmq::sockopt::rcvtimeo, poll_ms);
    if (type == zmq::socket_type::sub) socket_.set(zmq::sockopt::subscribe, "");
    socket_.connect(endpoint);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      for (zmq::message_t part; !stop.stop_requested();)
        messages_ += socket_.recv(part) && !part.more() ? 1 : 0;
    });
  }

  [[nodiscard]] std::int64_t messages() const { return messages_; }

 private:
  zmq::context_t context_;
  zmq::socket_t socket_;
  std::atomic<std::int64_t> messages_{};
  std::jthread thread_;
};

double bare_rate(const TrueSeries& series, int connections, std::int64_t frames) {
  BenchDetector detector(series, connections);
  std::deque<BareReceiver> receivers;
  for (const std::string& endpoint : detector.endpoints())
    receivers.emplace_back(endpoint, zmq::socket_type::pull);
  const Clock::time_point began = detector.send(frames);
  constexpr std::chrono::microseconds poll{200};  // negligible beside the time that is measured
  const auto add = [](std::int64_t sum, const BareReceiver& each) { return sum + each.messages(); };
  while (std::accumulate(receivers.begin(), receivers.end(), std::int64_t{}, add) < frames)
    std::this_thread::sleep_for(poll);
  return static_cast<double>(frames) / Seconds(Clock::now() - began).count();
}

/// A detector, the daemon, and a subscriber to its results.
struct Beamline {
  Beamline(const Bench& bench, const TrueSeries& series, int connections, const char* overload,
           Analyse analyse = braggd::analyse)
      : detector(series, connections),
        judge(lattice_test(series)),
        daemon(options_for(bench.options, overload), &judge, {}, std::move(analyse)),
        subscriber(daemon.publish_endpoint(), zmq::socket_type::sub) {}

  [[nodiscard]] Options options_for(Options options, const char* overload) const {
    options.settings = {};
    options.sources = detector.endpoints();
    options.publish = "tcp://127.0.0.1:*";
    options.http = "127.0.0.1:0";
    options.overload = overload;
    return options;
  }

  /// Sends the series' last frames, and returns the rate of results per second.
  double finish(std::int64_t frames, double rate_hz = 0) {
    const auto total = static_cast<std::int64_t>(judge.frames()) + frames;
    const Clock::time_point began = detector.send(frames, rate_hz);
    detector.end();
    judge.wait_for_frames(total);
    return static_cast<double>(frames) / Seconds(judge.latest_result - began).count();
  }

  BenchDetector detector;
  Judge judge;
  Daemon daemon;
  BareReceiver subscriber;
};

void add_bare_figure(Bench& bench, const TrueSeries& series, const char* connections, double rate) {
  bench.report.figures.push_back({"floor",
                                  fmt::format("a bare ZeroMQ receiver, {} ({:.1f} GB/s)", connections,
                                              rate * series.compressed_bytes() / 1e9),
                                  rate, "frames/s"});
}

}  // namespace

void bench_stream(Bench& bench) {
  const TrueSeries& series = bench.stills("4M");
  const std::int64_t frames = bench.frames(/*frames_on_a_gpu=*/6144);
  // A shared host's speed drifts, so the two rates are measured in turn, several times.
  constexpr int pairs = 5;
  std::vector<double> bare_rates, rates, shares;
  for (int pair = 0; pair < pairs; ++pair) {
    bare_rates.push_back(bare_rate(series, /*connections=*/1, frames));
    Beamline beamline(bench, series, /*connections=*/1, "wait");
    beamline.detector.start(frames);
    rates.push_back(beamline.finish(frames));
    shares.push_back(rates.back() / bare_rates.back());
    bench.check_frames("4", beamline.judge);
  }
  const auto median = [](const std::vector<double>& values) {
    return quantile(values, 0.5, std::identity{});
  };
  add_bare_figure(bench, series, "one connection", median(bare_rates));
  bench.report.figures.push_back({"4", "stills through serve, one connection", median(rates), "frames/s"});
  bench.report.figures.push_back({.row = "4",
                                  .what = "as a share of the bare receiver's",
                                  .value = 100 * median(shares),
                                  .unit = "%",
                                  .at_least = 95});
}

void bench_latency(Bench& bench) {
  const std::int64_t frames = bench.frames(/*frames_on_a_gpu=*/60000);
  Beamline beamline(bench, bench.stills("4M"), /*connections=*/1, "shed");
  beamline.detector.start(frames);
  const double rate = beamline.finish(frames, bench.options.rate_hz);

  const Judge& judge = beamline.judge;
  const auto milliseconds = [&](double share) {
    return 1000.0 * quantile(judge.latencies_s, share, std::identity{});
  };
  const std::string work = fmt::format("from arrival to result at {:.0f} Hz, ", rate);
  std::vector<Figure>& figures = bench.report.figures;
  figures.push_back({"5", work + "median", milliseconds(0.5), "ms"});
  figures.push_back({.row = "5",
                     .what = work + "99th percentile",
                     .value = milliseconds(0.99),
                     .unit = "ms",
                     .at_most = 1.5});
  figures.push_back(
      {.row = "5", .what = work + "slowest", .value = milliseconds(1), .unit = "ms", .at_most = 10});
  const auto slowest = std::ranges::max_element(judge.latencies_s) - judge.latencies_s.begin();
  figures.push_back({"5", "the number of that slowest frame", static_cast<double>(slowest)});
  figures.push_back({.row = "5",
                     .what = work + "first frame",
                     .value = 1000.0 * judge.latencies_s.front(),
                     .unit = "ms",
                     .at_most = 50});
  figures.push_back(
      {.row = "5", .what = "frames from which work was left out", .value = judge.shed, .at_most = 0});
  bench.check_frames("5", judge);
}

void bench_lag(Bench& bench) {
  constexpr double speed_deg_per_s = 100;
  constexpr std::int64_t half_turn_frames = 900;
  Recipe recipe = bench.recipe("4M");
  recipe.frames = std::min(half_turn_frames, bench.options.bench.sweep_frames);
  recipe.oscillation_deg = 0.2;
  const TrueSeries series(recipe, make_renderer(bench.options.compute), bench.options.compute.threads);
  Beamline beamline(bench, series, /*connections=*/1, "wait");
  beamline.detector.start(series.size());
  // A host that cannot keep up slows the frames, which shortens the lag.
  const double speed_reached =
      recipe.oscillation_deg * beamline.finish(series.size(), speed_deg_per_s / recipe.oscillation_deg);
  bench.report.figures.push_back({.row = "lag",
                                  .what = "the speed of the rotation",
                                  .value = speed_reached,
                                  .unit = "deg/s",
                                  .at_least = 95});
  bench.check_frames("lag", beamline.judge);
  const std::vector<std::int64_t>& lags = beamline.judge.merge_lags;
  if (lags.empty())
    return bench.report.wrong.push_back(
        fmt::format("row lag: {} frames gave no statistics before their end", series.size()));
  const auto lag_sum = static_cast<double>(std::accumulate(lags.begin(), lags.end(), std::int64_t{}));
  bench.report.figures.push_back(
      {.row = "lag",
       .what = "the lag of its live statistics, mean",
       .value = recipe.oscillation_deg * lag_sum / static_cast<double>(lags.size()),
       .unit = "degrees",
       .at_most = 20});
  bench.report.figures.push_back({"lag", "the lag of its live statistics, largest",
                                  recipe.oscillation_deg * static_cast<double>(std::ranges::max(lags)),
                                  "degrees"});
}

void bench_host(Bench& bench) {
  constexpr int connections = 4;
  const TrueSeries& series = bench.stills("4M");
  const std::int64_t frames = bench.frames(/*frames_on_a_gpu=*/20480);
  add_bare_figure(bench, series, "four connections", bare_rate(series, connections, frames));

  StoredResults stored(series.size());
  Beamline beamline(bench, series, connections, "wait", std::ref(stored));
  beamline.detector.start(stored.frames_analysed() + frames);
  beamline.detector.send(stored.frames_analysed());
  beamline.judge.wait_for_frames(stored.frames_analysed());
  bench.report.figures.push_back({.row = "host",
                                  .what = "stored results through serve, four connections",
                                  .value = beamline.finish(frames),
                                  .unit = "frames/s",
                                  .at_least = 8000});
  bench.check_frames("host", beamline.judge);
}

}  // namespace braggd
