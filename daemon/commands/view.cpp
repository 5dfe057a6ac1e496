// `braggd view`: serves the web page and the API on finished results.
#include <spdlog/spdlog.h>
#include <boost/asio/io_context.hpp>
#include <filesystem>
#include <functional>

#include "daemon/commands/commands.hpp"
#include "daemon/http/daemon_routes.hpp"
#include "daemon/http/result_routes.hpp"
#include "daemon/service/service.hpp"
#include "ingest/files/hdf5_threads.hpp"

namespace braggd {

int run_view(const Options& options) {
  const std::filesystem::path& folder = options.files.front();
  if (!std::filesystem::is_directory(folder))
    throw InputError(folder.string() + ": there is no such folder; give one with results in or under it");
  hdf5::require_thread_safety();
  const History history(make_memory_store, folder);
  const AllowedFolders allowed(options.allowed_folders);
  Router router({.to_read = options.read_token});
  add_result_routes(router, history);
  add_image_routes(router, history, /*pipeline=*/nullptr, allowed);
  router.get("/healthz", [](Request, Names) { return health_reply({}); });
  router.get("/api/v1/status", [](Request, Names) { return json_reply(status_json({}, {})); });

  boost::asio::io_context io;
  Service service(io, [] { return Health{}; }, {});
  const HttpServer http(io, options.http, std::bind_front(&Router::answer, &router),
                        std::bind_front(&Router::is_bulky, &router));
  spdlog::info("ready: the results in {} are on http://{}/", folder.string(), http.address());
  service.run();
  return 0;
}

}  // namespace braggd
