#include <spdlog/spdlog.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "daemon/commands/commands.hpp"
#include "daemon/http/health.hpp"
#include "ingest/stream/relay.hpp"
#include "metrics/metrics.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

HttpReply relay_reply(const Relay& relay, const HttpRequest& request) {
  if (request.path == "/healthz") return health_reply(relay.status());
  if (request.path == "/metrics") return metrics_reply(render_stream_metrics(relay.status()));
  return {.status = 404, .body = "the relay has /healthz and /metrics\n"};
}

}  // namespace

int run_relay(const Options& options) {
  if (options.sources.size() != 1 || options.forward.empty() || options.tee.empty())
    throw InputError(
        "relay needs one --source, and --forward and --tee; run one for each of a detector's sockets");
  boost::asio::io_context io;
  boost::asio::signal_set signals(io, SIGTERM, SIGINT);
  Relay relay(options.sources.front(), {options.subscribe, options.max_message_mb << 20}, options.forward,
              options.tee, options.queue_mb << 20);
  std::optional<HttpServer> http;
  try {
    http.emplace(io, options.http, std::bind_front(relay_reply, std::cref(relay)));
    spdlog::info("health and metrics on http://{}/", http->address());
  } catch (const std::exception& error) {
    spdlog::error("going on without health and metrics: {}", error.what());  // the writer matters more
  }
  spdlog::info("ready: the writer's stream is on {}, and its copy on {}", relay.forwarder().endpoint(),
               relay.tee().endpoint());
  signals.async_wait([&](const boost::system::error_code&, int) { io.stop(); });
  io.run();
  return 0;
}

}  // namespace braggd
