// `braggd relay`: passes a stream on to the facility's writer, and a copy to the daemon.
#include <spdlog/spdlog.h>
#include <boost/asio/io_context.hpp>

#include "daemon/commands/commands.hpp"
#include "daemon/service/service.hpp"
#include "ingest/stream/relay.hpp"
#include "metrics/metrics.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

HttpReply relay_reply(const Relay& relay, const HttpRequest& request) {
  if (request.path == "/healthz") return health_reply(health_of(relay.status()));
  if (request.path == "/metrics") return metrics_reply(render_stream_metrics(relay.status()));
  return {.status = 404, .body = "the relay has /healthz and /metrics\n"};
}

}  // namespace

void require_relay_options(const Options& options) {
  if (options.sources.size() != 1 || options.forward.empty() || options.tee.empty())
    throw InputError(
        "relay needs one --source, and --forward and --tee; run one for each of a detector's sockets");
}

int run_relay(const Options& options) {
  require_relay_options(options);
  boost::asio::io_context io;
  std::optional<Relay> relay;
  Service service(
      io, [&] { return health_of(relay->status()); },
      [] { spdlog::warn("the relay has nothing to reload; restart it between series instead"); });
  relay.emplace(options.sources.front(), InletOptions{options.subscribe, options.max_message_mb << 20},
                options.forward, options.tee, options.queue_mb << 20);
  std::optional<HttpServer> http;
  try {
    http.emplace(io, options.http, std::bind_front(relay_reply, std::cref(*relay)));
    spdlog::info("health and metrics on http://{}/", http->address());
  } catch (const std::exception& error) {
    spdlog::error("going on without health and metrics: {}", error.what());  // the writer matters more
  }
  spdlog::info("ready: the writer's stream is on {}, and its copy on {}", relay->forwarder().endpoint(),
               relay->tee().endpoint());
  service.run();
  http.reset();
  relay.reset();  // flushes while the service still catches signals, so that none cuts the flush short
  return 0;
}

}  // namespace braggd
