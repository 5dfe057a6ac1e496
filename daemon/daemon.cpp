#include "daemon/daemon.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "daemon/devices.hpp"
#include "daemon/http_server.hpp"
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

std::vector<SeriesObserver*> without_null(std::vector<SeriesObserver*> observers) {
  std::erase(observers, nullptr);
  return observers;
}

}  // namespace

/// In the order in which they start: the sources are read last, when everything is ready for a frame.
struct Daemon::Parts {
  Parts(const Options& options, SeriesObserver* also_tell)
      : publisher(options.publish),
        http_address(serve_http(io, options.http, routes())),
        reporter({options.output, true}, std::bind_front(&Publisher::publish, &publisher)),
        workers(make_workers(options.compute)),
        // The metrics come first, so that they already count whatever a subscriber has heard of.
        pipeline(pipeline_options(options), workers, without_null({&metrics, &reporter, also_tell})),
        receiver(options.sources, options.subscribe, std::bind_front(&Pipeline::accept, &pipeline)) {}

  HttpRoutes routes() {
    return {{"/healthz", [] { return HttpReply{.body = "ok\n"}; }},
            {"/metrics", [this] {
               return HttpReply{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                                .body = metrics.render(pipeline.status(), receiver.unreadable_messages())};
             }}};
  }

  boost::asio::io_context io;
  boost::asio::signal_set signals{io, SIGTERM, SIGINT};
  Publisher publisher;
  std::string http_address;
  Metrics metrics;
  Reporter reporter;
  std::vector<Worker> workers;
  Pipeline pipeline;
  Receiver receiver;
};

Daemon::Daemon(const Options& options, SeriesObserver* also_tell)
    : parts_(std::make_unique<Parts>(options, also_tell)) {
  spdlog::info("ready: results on {}, metrics on http://{}/metrics", publish_endpoint(), http_address());
}

// A source that waits for room in the queue must be let go before its thread can be joined.
Daemon::~Daemon() { parts_->pipeline.shut_down(Seconds(0)); }

void Daemon::run() {
  parts_->signals.async_wait([this](const boost::system::error_code&, int) { stop(); });
  parts_->io.run();
  parts_->pipeline.shut_down(shutdown_grace);
}

void Daemon::stop() { parts_->io.stop(); }
const std::string& Daemon::publish_endpoint() const { return parts_->publisher.endpoint(); }
const std::string& Daemon::http_address() const { return parts_->http_address; }

}  // namespace braggd
