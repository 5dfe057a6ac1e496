#include "daemon/http/api.hpp"

#include <spdlog/spdlog.h>
#include <boost/algorithm/string.hpp>
#include <charconv>

#include "daemon/http/health.hpp"
#include "daemon/http/web_files.hpp"
#include "ingest/files/named_files.hpp"
#include "ingest/json_values.hpp"
#include "ingest/settings_reader.hpp"

namespace braggd {
namespace {

using Request = const HttpRequest&;
using Name = const std::string&;

/// The upper limit of a frame number in a query: JavaScript's integers are exact up to here.
constexpr std::int64_t any_frame = std::int64_t{1} << 53;

HttpReply json_reply(const Json& json, unsigned status = 200) {
  return {status, "application/json", to_text(json)};
}
HttpReply error_reply(unsigned status, const std::string& why) {
  return json_reply({{"error", why}}, status);
}

std::string value_of(const std::map<std::string, std::string>& map, const char* key) {
  return map.contains(key) ? map.at(key) : "";
}

std::int64_t number_in(Request request, const char* key, std::int64_t otherwise, std::int64_t least,
                       std::int64_t most) {
  if (!request.query.contains(key)) return otherwise;
  const std::string& text = request.query.at(key);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least || number > most)
    throw InputError(std::string(key) + " must be a whole number from " + std::to_string(least) + " to " +
                     std::to_string(most));
  return number;
}

/// The body's settings, which may be at its top level, or under `braggd` as in user data.
Json settings_in(Request request) {
  const Json body = json_values::parse_or_null(request.body);
  if (!body.is_object()) throw InputError("the body must be a JSON map of settings");
  Json settings = body.contains("braggd") ? body["braggd"] : body;
  if (settings.is_object() && body.contains("detector_series_id"))
    settings["detector_series_id"] = body["detector_series_id"];
  return settings;
}

Json waiting_json(const NextSeries& next) {
  return {{"detector_series_id", or_null(next.detector_series_id)},
          {"settings", Json::parse(next.text)},
          {"bad_settings", next.user.left_out},
          {"expires_in_s", tidy(Seconds(next.expiry - Clock::now()).count(), 1)}};
}

Json status_json(const PipelineStatus& status) {
  Json json{{"version", BRAGGD_VERSION},
            {"open_series", status.open_series},
            {"queued_frames", status.queued_frames},
            {"queued_bytes", status.queued_bytes},
            {"received_bytes", status.received_bytes},
            {"dropped_frames", status.dropped_frames},
            {"latency_seconds", tidy(status.latency_seconds)}};
  for (const WorkerStatus& worker : status.workers)
    json["workers"].push_back({{"device", worker.name},
                               {"frames", worker.frames},
                               {"retired", worker.why_retired.empty() ? Json() : Json(worker.why_retired)},
                               {"busy_seconds", tidy(worker.busy_seconds / worker.lanes)}});
  return json;
}

/// The regular expression for a path, which is written as in openapi.json.
std::regex pattern_of(std::string path) {
  boost::replace_all(path, ".", "\\.");
  boost::replace_all(path, "{id}", "([^/]+)");
  boost::replace_all(path, "{file}", "([^/]+)");
  boost::replace_all(path, "{preview}", "(\\d{1,15})");
  return std::regex(path);
}

/// Compares in a time that does not depend on where the strings differ, so that timing reveals nothing.
bool is_same_secret(std::string_view given, std::string_view wanted) {
  std::size_t difference = given.size() ^ wanted.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ wanted[i % wanted.size()]);
  return difference == 0;
}

}  // namespace

Api::Api(Pipeline& pipeline, const History& history, EventHub& events, const Metrics& metrics,
         const Receiver& receiver, std::string token, AllowedFolders allowed)
    : pipeline_(pipeline), token_(std::move(token)), allowed_(std::move(allowed)) {
  get("/", [](Request, Name) { return web_file("index.html"); });
  get("/web/{file}", [](Request, Name name) { return web_file(name); });
  get("/healthz",
      [&](Request, Name) { return health_reply(health_of(receiver.status(), pipeline.status())); });
  get("/metrics",
      [&](Request, Name) { return metrics_reply(metrics.render(pipeline.status(), receiver.status())); });
  get("/api/v1/openapi.json", [](Request, Name) { return web_file("openapi.json"); });
  get("/api/v1/status", [this](Request, Name) { return json_reply(status_json(pipeline_.status())); });
  get("/api/v1/events", [&events](Request request, Name) {
    std::set<std::string, std::less<>> types;
    if (request.query.contains("types"))
      boost::split(types, request.query.at("types"), boost::is_any_of(","));
    return events.listen(std::move(types))
        .value_or(error_reply(503, "too many clients are listening; close one, or subscribe over ZeroMQ"));
  });
  add_series_routes(history);
  add_preview_routes();
  add_settings_routes(history);
}

void Api::get(const std::string& path, Handler handler) {
  routes_.push_back({"GET", pattern_of(path), std::move(handler)});
}

void Api::put(const std::string& path, Handler handler) {
  routes_.push_back({"PUT", pattern_of(path), std::move(handler)});
}

void Api::add_series_routes(const History& history) {
  // Frames or chart points in one reply. The default fills a plot, and the limit bounds the reply's size.
  constexpr int usual_items = 1000, most_reply_items = 10000;
  get("/api/v1/series", [&history](Request, Name) { return json_reply(history.list()); });
  get("/api/v1/series/{id}", [&history](Request, Name id) { return json_reply(history.summary(id)); });
  get("/api/v1/series/{id}/grids", [&history](Request, Name id) { return json_reply(history.grids(id)); });
  get("/api/v1/series/{id}/density", [&history](Request, Name id) {
    return HttpReply{200, "image/svg+xml", history.density(id)};
  });
  get("/api/v1/series/{id}/frames", [&history](Request request, Name id) {
    return HttpReply{200, "application/json",
                     history.frames(id, number_in(request, "from", 0, 0, any_frame),
                                    number_in(request, "limit", usual_items, 1, most_reply_items))};
  });
  get("/api/v1/series/{id}/chart", [&history](Request request, Name id) {
    return json_reply(history.chart(id, number_in(request, "from", 0, 0, any_frame),
                                    number_in(request, "to", any_frame, 0, any_frame),
                                    number_in(request, "points", usual_items, 1, most_reply_items)));
  });
}

void Api::add_preview_routes() {
  get("/api/v1/preview", [this](Request request, Name) {
    const std::optional<Preview> preview = pipeline_.preview(number_in(request, "hit", 0, 0, 1) == 1);
    return json_reply(preview ? previews_.show(*preview) : Json());
  });
  get("/api/v1/preview/{preview}/pixels", [this](Request request, Name id) {
    const auto number = [&](const char* key, int least) {
      return static_cast<int>(number_in(request, key, least, least, max_image_edge));
    };
    const PixelBox box{number("x", 0), number("y", 0), number("x", 0) + number("width", 1) - 1,
                       number("y", 0) + number("height", 1) - 1};
    return HttpReply{200, "application/octet-stream",
                     previews_.pixels(std::stoll(id), box, number("bin", 1))};
  });
}

UserSettings Api::checked_settings(const Json& settings) const {
  UserSettings user = read_settings(settings);
  read_named_files(user, allowed_);
  if (!user.settings.references) return user;
  std::erase_if(*user.settings.references, [&](const ReferenceFile& file) {
    try {
      return allowed_.file(file.path).empty();
    } catch (const InputError& error) {
      user.left_out.push_back(std::string("reference: ") + error.what());
      return true;
    }
  });
  return user;
}

HttpReply Api::set_next_series(Request request) {
  Json settings = settings_in(request);
  NextSeries next{.expiry = Clock::now() + next_series_lifetime};
  if (!field(settings, "detector_series_id").is_null()) {
    next.detector_series_id = json_values::read_field(settings, "detector_series_id", [](const Json& id) {
      constexpr double highest_id = 1e12;  // the bound on any number in a setting
      return std::llround(json_values::number_within(id, 0, highest_id));
    });
  }
  if (settings.is_object()) settings.erase("detector_series_id");
  next.user = checked_settings(settings);
  next.text = to_text(settings);
  const std::optional<NextSeries> replaced = pipeline_.set_next_series(next);
  if (replaced)
    spdlog::warn("settings that were waiting for a series are replaced, unused: {}", replaced->text);
  Json reply{{"bad_settings", next.user.left_out}};
  if (replaced) reply["replaced"] = waiting_json(*replaced);
  return json_reply(reply);
}

void Api::add_settings_routes(const History& history) {
  put("/api/v1/next-series", [this](Request request, Name) { return set_next_series(request); });
  get("/api/v1/next-series", [this](Request, Name) {
    Json waiting = Json::array();
    std::ranges::transform(pipeline_.next_series(), std::back_inserter(waiting), waiting_json);
    return json_reply(waiting);
  });
  put("/api/v1/series/{id}/settings", [this, &history](Request request, Name id) {
    const UserSettings user = checked_settings(settings_in(request));
    const Revision revision = pipeline_.revise_series(id, user);
    if (revision == Revision::done) return json_reply({{"bad_settings", user.left_out}});
    if (revision == Revision::too_late || history.knows(id))
      return error_reply(409,
                         "the series has had a frame, or has ended; use /api/v1/next-series for the next");
    return error_reply(404, "there is no such series; /api/v1/series lists them");
  });
}

std::optional<HttpReply> Api::refusal_to_change(Request request) const {
  // In DNS rebinding, another site's name is made to resolve to loopback, so that its page seems to be
  // braggd's own. A page that reaches loopback must therefore use a loopback host name.
  static const std::regex local_host(R"((localhost|127\.[\d.]+|\[::1\])(:\d+)?)");
  constexpr std::size_t host_limit = 256;  // above any DNS name; std::regex recurses on each character
  const std::string host = value_of(request.headers, "host");
  const std::string origin = value_of(request.headers, "origin");
  const std::string site = value_of(request.headers, "sec-fetch-site");
  const bool is_own_page = (origin == "http://" + host || origin == "https://" + host) &&
                           host.size() < host_limit &&
                           (!request.to_loopback || std::regex_match(host, local_host));
  if ((!origin.empty() && !is_own_page) || site == "cross-site" || site == "same-site")
    return error_reply(403, "another site's page may not change anything");
  if (!token_.empty() && !is_same_secret(value_of(request.headers, "authorization"), "Bearer " + token_))
    return error_reply(401, "this needs the header Authorization: Bearer TOKEN");
  return std::nullopt;
}

bool Api::is_bulky(Request request) {
  return std::ranges::any_of(std::array{"/frames", "/chart", "/grids", "/preview", "/pixels"},
                             [&](const char* ending) { return request.path.ends_with(ending); });
}

HttpReply Api::answer(Request request) try {
  constexpr std::size_t longest_path = 512;  // above any route's; std::regex recurses on each character
  std::vector<std::string> other_methods;
  for (const Route& route : routes_) {
    std::smatch match;
    if (request.path.size() > longest_path || !std::regex_match(request.path, match, route.path)) continue;
    if (request.method != route.method) {
      other_methods.push_back(route.method);
      continue;
    }
    if (const std::optional<HttpReply> refusal =
            route.method == "GET" ? std::nullopt : refusal_to_change(request))
      return *refusal;
    return route.handler(request, match.str(1));
  }
  if (!other_methods.empty())
    return error_reply(405, "this takes only " + boost::join(other_methods, " and "));
  return error_reply(404, "there is no such page; /api/v1/openapi.json lists them");
} catch (const InputError& error) {
  return error_reply(400, error.what());
} catch (const std::out_of_range& error) {
  return error_reply(404, error.what());
} catch (const std::exception& error) {
  return error_reply(500, error.what());
}

}  // namespace braggd
