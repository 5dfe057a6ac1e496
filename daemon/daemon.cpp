#include "daemon/daemon.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <sys/resource.h>
#include "daemon/devices.hpp"
#include "daemon/http/api.hpp"
#include "ingest/stream/receiver.hpp"
#include "metrics/metrics.hpp"
#include "output/publisher.hpp"
#include "output/reporter.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {
namespace {

/// How long the queued frames may take once the daemon is told to stop.
constexpr Seconds shutdown_grace{5};

PipelineOptions pipeline_options(const Options& options) {
  return {options.settings,
          static_cast<int>(options.sources.size()),
          options.overload == "wait" ? Overload::wait : Overload::shed,
          options.queue_mb << 20,
          Seconds(options.idle_timeout_s),
          {options.cache_mb << 20, true, make_scratch_store}};
}

/// Every series of a group, and of the history, holds a scratch file open.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<SeriesObserver*> without_null(std::vector<SeriesObserver*> observers) {
  std::erase(observers, nullptr);
  return observers;
}

}  // namespace

/// In the order in which they start: the sources are read last, when everything is ready for a frame.
struct Daemon::Parts {
  Parts(const Options& options, SeriesObserver* also_tell)
      : publisher(options.publish),
        reporter({options.output, true}, std::bind_front(&Parts::publish, this)),
        workers(make_workers(options.compute)),
        // The metrics come first, so that they already count whatever a subscriber has heard of.
        pipeline(pipeline_options(options), workers,
                 without_null({&metrics, &reporter, &history, also_tell})),
        api(
            pipeline, history, events,
            [this] { return metrics.render(pipeline.status(), receiver.unreadable_messages()); },
            options.token),
        http(io, options.http, std::bind_front(&Api::answer, &api)),
        receiver(options.sources, options.subscribe, std::bind_front(&Pipeline::accept, &pipeline)) {}

  /// So does the history, so that a subscriber can ask about what it has heard.
  void publish(const Message& message) {
    history.add(message);
    publisher.publish(message.type, message.json);
    events.publish(message.type, message.json);
  }

  boost::asio::io_context io;
  boost::asio::signal_set signals{io, SIGTERM, SIGINT};
  Publisher publisher;
  EventHub events;
  History history{make_scratch_store};
  Metrics metrics;
  Reporter reporter;
  std::vector<Worker> workers;
  Pipeline pipeline;
  Api api;
  HttpServer http;
  Receiver receiver;
};

Daemon::Daemon(const Options& options, SeriesObserver* also_tell)
    : parts_(std::make_unique<Parts>(options, also_tell)) {
  allow_all_open_files();
  spdlog::info("ready: results on {}, web page and metrics on http://{}/", publish_endpoint(),
               http_address());
}

// A source that waits for room in the queue must be let go before its thread can be joined.
Daemon::~Daemon() {
  parts_->pipeline.shut_down(Seconds(0));
  parts_->http.finish();
}

void Daemon::run() {
  parts_->signals.async_wait([this](const boost::system::error_code&, int) { stop(); });
  parts_->io.run();
  parts_->pipeline.shut_down(shutdown_grace);
}

void Daemon::set_next_series(const Settings& settings) {
  parts_->pipeline.set_next_series({settings}, next_series_lifetime);
}

void Daemon::stop() { parts_->io.stop(); }
const std::string& Daemon::publish_endpoint() const { return parts_->publisher.endpoint(); }
const std::string& Daemon::http_address() const { return parts_->http.address(); }

}  // namespace braggd
