// The daemon's routes, which daemon/web/openapi.json describes.
#pragma once

#include <regex>

#include "daemon/http/event_hub.hpp"
#include "daemon/http/previews.hpp"
#include "ingest/files/allowed_folders.hpp"
#include "ingest/stream/receiver.hpp"
#include "metrics/metrics.hpp"
#include "output/history.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {

/// How long settings wait for their series. They expire so that a cancelled collection's settings are not
/// applied to a much later sample.
constexpr std::chrono::seconds next_series_lifetime{600};

class Api {
 public:
  /// If `token` is empty, requests need no authorisation.
  Api(Pipeline& pipeline, const History& history, EventHub& events, const Metrics& metrics,
      const Receiver& receiver, std::string token, AllowedFolders allowed);

  HttpReply answer(const HttpRequest& request);
  /// Whether the reply may run to megabytes, or be slow to compute.
  static bool is_bulky(const HttpRequest& request);

 private:
  /// `name` is the text that matched the path's placeholder, such as {id}.
  using Handler = std::function<HttpReply(const HttpRequest& request, const std::string& name)>;
  struct Route {
    std::string method;
    std::regex path;
    Handler handler;
  };

  void add_series_routes(const History& history);
  void add_preview_routes();
  void add_settings_routes(const History& history);
  /// Leaves out the files that may not be read, so that the reply can say so.
  [[nodiscard]] UserSettings checked_settings(const Json& settings) const;
  HttpReply set_next_series(const HttpRequest& request);
  void get(const std::string& path, Handler handler);
  void put(const std::string& path, Handler handler);
  [[nodiscard]] std::optional<HttpReply> refusal_to_change(const HttpRequest& request) const;

  Pipeline& pipeline_;
  std::string token_;
  AllowedFolders allowed_;
  Previews previews_;
  std::vector<Route> routes_;
};

}  // namespace braggd
