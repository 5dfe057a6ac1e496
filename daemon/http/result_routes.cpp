#include "daemon/http/result_routes.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/http/frame_from_file.hpp"
#include "output/result_folders.hpp"

namespace braggd {
namespace {

/// The upper limit of a frame number in a query: JavaScript's integers are exact up to here.
constexpr std::int64_t any_frame = std::int64_t{1} << 53;
/// Frames, chart points or series in one reply. The limit bounds the reply's size.
constexpr int most_reply_items = 10000;

HttpReply list_reply(Request request, const History& history) {
  constexpr int usual_series = 100;
  const SeriesPage page = history.list(
      {.search = text_in(request, "search"),
       .offset = static_cast<std::size_t>(number_in(request, "offset", 0, 0, any_frame)),
       .limit = static_cast<std::size_t>(number_in(request, "limit", usual_series, 1, most_reply_items))});
  HttpReply reply = json_reply(page.briefs);
  reply.headers = {{"X-Total-Count", std::to_string(page.total)},
                   {"X-List-Whole", page.is_whole ? "true" : "false"}};
  return reply;
}

HttpReply files_reply(const std::optional<std::filesystem::path>& folder) {
  Json list = Json::array();
  for (const std::string& name : folder ? result_files(*folder) : std::vector<std::string>{})
    list.push_back({{"name", name}, {"bytes", std::filesystem::file_size(*folder / name)}});
  return json_reply(list);
}

/// The name is only ever compared with those of the folder's results, so it cannot lead anywhere else.
HttpReply file_reply(const std::optional<std::filesystem::path>& folder, const std::string& name) {
  static const std::map<std::string, std::string> types{{".html", "text/html; charset=utf-8"},
                                                        {".json", "application/json"},
                                                        {".svg", "image/svg+xml"},
                                                        {".xml", "application/xml"}};
  if (!folder || std::ranges::count(result_files(*folder), name) == 0)
    throw std::out_of_range("the series has no such file");
  const auto type = types.find(std::filesystem::path(name).extension());
  HttpReply reply{.content_type = type == types.end() ? "application/octet-stream" : type->second,
                  .file = std::make_shared<OpenFile>(*folder / name)};
  reply.headers = {{"Content-Length", std::to_string(reply.file->size())}};
  return reply;
}

HttpReply pixels_reply(Request request, std::int64_t preview, Previews& previews) {
  const auto number = [&](const char* key, int least) {
    return static_cast<int>(number_in(request, key, least, least, max_image_edge));
  };
  const PixelBox box{number("x", 0), number("y", 0), number("x", 0) + number("width", 1) - 1,
                     number("y", 0) + number("height", 1) - 1};
  return {200, "application/octet-stream", previews.pixels(preview, box, number("bin", 1))};
}

}  // namespace

void add_result_routes(Router& router, const History& history) {
  constexpr int usual_items = 1000;  // these fill a plot
  // Control software asks for the plain list and for recent summaries, so those do not queue behind pages.
  router.get(
      "/api/v1/series", [&](Request request, Names) { return list_reply(request, history); },
      [&](Request request, Names) {
        return request.query.contains("search") || request.query.contains("offset") ||
               history.is_reading_folders();
      });
  router.get(
      "/api/v1/series/{id}", [&](Request, Names names) { return json_reply(history.summary(names[0])); },
      [&](Request, Names names) { return !history.is_in_memory(names[0]); });
  router.get(
      "/api/v1/series/{id}/grids",
      [&](Request, Names names) { return json_reply(history.record(names[0])->grid_counts()); },
      Router::always);
  router.get(
      "/api/v1/series/{id}/density",
      [&](Request, Names names) {
        return HttpReply{200, "image/svg+xml", history.density(names[0])};
      },
      Router::always);
  router.get(
      "/api/v1/series/{id}/frames",
      [&](Request request, Names names) {
        return HttpReply{
            200, "application/json",
            history.record(names[0])->frames(number_in(request, "from", 0, 0, any_frame),
                                             number_in(request, "limit", usual_items, 1, most_reply_items))};
      },
      Router::always);
  router.get(
      "/api/v1/series/{id}/chart",
      [&](Request request, Names names) {
        return json_reply(history.record(names[0])->chart(
            number_in(request, "from", 0, 0, any_frame), number_in(request, "to", any_frame, 0, any_frame),
            number_in(request, "points", usual_items, 1, most_reply_items)));
      },
      Router::always);
  router.get(
      "/api/v1/series/{id}/files",
      [&](Request, Names names) { return files_reply(history.folder(names[0])); }, Router::always);
  router.get(
      "/api/v1/series/{id}/files/{name}",
      [&](Request, Names names) { return file_reply(history.folder(names[0]), names[1]); }, Router::always);
}

void add_image_routes(Router& router, const History& history, const Pipeline* pipeline,
                      const AllowedFolders& allowed) {
  const auto previews = std::make_shared<Previews>();
  const auto wants_a_hit = [](Request request) { return number_in(request, "hit", 0, 0, 1) == 1; };
  router.get(
      "/api/v1/preview",
      [=](Request request, Names) {
        const std::optional<Preview> preview =
            pipeline != nullptr ? pipeline->preview(wants_a_hit(request)) : std::nullopt;
        return json_reply(preview ? previews->show(*preview) : Json());
      },
      Router::always);
  router.get(
      "/api/v1/series/{id}/preview",
      [=, &history, &allowed](Request request, Names names) {
        const std::string& id = names[0];
        const std::optional<std::int64_t> frame =
            request.query.contains("frame")
                ? std::optional(number_in(request, "frame", 0, 0, max_series_frames))
                : std::nullopt;
        if (const auto kept =
                pipeline != nullptr ? pipeline->preview(id, frame, wants_a_hit(request)) : std::nullopt)
          return json_reply(previews->show(*kept));
        return json_reply(preview_from_file(history, id, frame, allowed, *previews));
      },
      Router::always);
  router.get(
      "/api/v1/preview/{preview}/pixels",
      [=](Request request, Names names) { return pixels_reply(request, std::stoll(names[0]), *previews); },
      Router::always);
}

}  // namespace braggd
