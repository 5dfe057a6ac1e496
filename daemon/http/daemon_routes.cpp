#include "daemon/http/daemon_routes.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "daemon/http/health.hpp"
#include "ingest/files/named_files.hpp"
#include "ingest/json_values.hpp"
#include "ingest/settings_reader.hpp"
#include "output/result_folders.hpp"

namespace braggd {
namespace {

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

/// Leaves out the files that may not be read and a folder that may not be written, so that the reply can say
/// so.
UserSettings checked_settings(const Json& settings, const AllowedFolders& allowed) {
  UserSettings user = read_settings(settings);
  read_named_files(user, allowed);
  if (user.settings.folder && !is_safe_folder_name(*user.settings.folder)) {
    user.settings.folder.reset();
    user.left_out.emplace_back(unsafe_folder_problem);
  }
  if (!user.settings.references) return user;
  std::erase_if(*user.settings.references, [&](const ReferenceFile& file) {
    try {
      return allowed.file(file.path).empty();
    } catch (const InputError& error) {
      user.left_out.push_back(std::string("reference: ") + error.what());
      return true;
    }
  });
  return user;
}

HttpReply set_next_series(Request request, Pipeline& pipeline, const AllowedFolders& allowed) {
  Json settings = settings_in(request);
  NextSeries next{.expiry = Clock::now() + next_series_lifetime};
  if (!field(settings, "detector_series_id").is_null()) {
    next.detector_series_id = json_values::read_field(settings, "detector_series_id", [](const Json& id) {
      constexpr double highest_id = 1e12;  // the bound on any number in a setting
      return std::llround(json_values::number_within(id, 0, highest_id));
    });
  }
  if (settings.is_object()) settings.erase("detector_series_id");
  next.user = checked_settings(settings, allowed);
  next.text = to_text(settings);
  const std::optional<NextSeries> replaced = pipeline.set_next_series(next);
  if (replaced)
    spdlog::warn("settings that were waiting for a series are replaced, unused: {}", replaced->text);
  Json reply{{"bad_settings", next.user.left_out}};
  if (replaced) reply["replaced"] = waiting_json(*replaced);
  return json_reply(reply);
}

}  // namespace

Json status_json(const PipelineStatus& status, const StreamStatus& streams) {
  Json json{{"version", BRAGGD_VERSION},
            {"open_series", status.open_series},
            {"queued_frames", status.queued_frames},
            {"queued_bytes", status.queued_bytes},
            {"received_bytes", status.received_bytes},
            {"dropped_frames", status.dropped_frames},
            {"latency_seconds", tidy(status.latency_seconds)},
            {"sources_connected", streams.connected_sources},
            {"workers", Json::array()}};
  for (const WorkerStatus& worker : status.workers)
    json["workers"].push_back({{"device", worker.name},
                               {"frames", worker.frames},
                               {"retired", worker.why_retired.empty() ? Json() : Json(worker.why_retired)},
                               {"busy_seconds", tidy(worker.busy_seconds / worker.lanes)}});
  return json;
}

void add_status_routes(Router& router, const Pipeline& pipeline, const Receiver& receiver,
                       const Metrics& metrics, EventHub& events) {
  router.get("/healthz",
             [&](Request, Names) { return health_reply(health_of(receiver.status(), pipeline.status())); });
  router.get("/metrics", [&](Request, Names) {
    return metrics_reply(metrics.render(pipeline.status(), receiver.status()));
  });
  router.get("/api/v1/status",
             [&](Request, Names) { return json_reply(status_json(pipeline.status(), receiver.status())); });
  router.get("/api/v1/events", [&](Request request, Names) {
    std::set<std::string, std::less<>> types;
    if (request.query.contains("types"))
      boost::split(types, text_in(request, "types"), boost::is_any_of(","));
    return events.listen(std::move(types))
        .value_or(error_reply(503, "too many clients are listening; close one, or subscribe over ZeroMQ"));
  });
}

void add_control_routes(Router& router, Pipeline& pipeline, const History& history,
                        const AllowedFolders& allowed) {
  router.put("/api/v1/next-series",
             [&](Request request, Names) { return set_next_series(request, pipeline, allowed); });
  router.get("/api/v1/next-series", [&](Request, Names) {
    Json waiting = Json::array();
    std::ranges::transform(pipeline.next_series(), std::back_inserter(waiting), waiting_json);
    return json_reply(waiting);
  });
  router.put("/api/v1/series/{id}/settings", [&](Request request, Names names) {
    const UserSettings user = checked_settings(settings_in(request), allowed);
    const Revision revision = pipeline.revise_series(names[0], user);
    if (revision == Revision::done) return json_reply({{"bad_settings", user.left_out}});
    if (revision == Revision::too_late || history.knows(names[0]))
      return error_reply(409,
                         "the series has had a frame, or has ended; use /api/v1/next-series for the next");
    return error_reply(404, "there is no such series; /api/v1/series lists them");
  });
  router.remove("/api/v1/groups/{name}", [&](Request, Names names) {
    return pipeline.end_group(names[0]) ? json_reply({{"ended", names[0]}})
                                        : error_reply(404, "there is no such group");
  });
}

}  // namespace braggd
