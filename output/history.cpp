#include "output/history.hpp"

#include <spdlog/spdlog.h>

#include "model/results/finished.hpp"
#include "output/density_svg.hpp"
#include "output/messages.hpp"

namespace braggd {
namespace {

class Mean {
 public:
  void add(double value, bool is_known = true) {
    sum_ += is_known ? value : 0;
    count_ += is_known ? 1 : 0;
  }
  [[nodiscard]] Json json() const { return count_ > 0 ? Json(tidy(sum_ / count_, 4)) : Json(); }

 private:
  double sum_{}, count_{};
};

}  // namespace

History::Entry& History::entry(const std::string& id) const {
  const auto found = std::ranges::find_if(entries_, [&](const auto& each) { return each->series.id == id; });
  if (found == entries_.end()) throw std::out_of_range("there is no such series; /api/v1/series lists them");
  return **found;
}

void History::start(const Message& message) {
  if (!message.series.revised) entries_.push_front(std::make_unique<Entry>(Entry{message.series}));
  Entry& started = entry(message.series.id);
  Json summary = Json::parse(message.json);
  summary.update(summary_fields(message.series, {.geometry = message.series.geometry}, {}));
  if (message.series.revised) summary["warnings"] = started.summary["warnings"];
  started = {message.series, std::move(summary)};
  std::size_t series = 0;
  std::size_t frames = 0;
  std::erase_if(entries_, [&](const std::unique_ptr<Entry>& each) {
    const bool too_old = ++series > most_series || frames > most_frames;
    frames += each->rows.size();
    return too_old && each->summary["complete"] == true;
  });
}

void History::add_frame(Entry& to, const Message& message) {
  const FrameResult& frame = *message.frame;
  const auto place = static_cast<std::size_t>(frame.number - to.series.first_frame);
  to.rows.resize(std::max(to.rows.size(), place + 1));
  to.rows[place] = {.offset = to.messages.count,
                    .bytes = static_cast<int>(message.json.size()),
                    .spots = frame.status == FrameStatus::ok ? frame.crystal_spots() : -1,
                    .resolution = static_cast<float>(frame.resolution.value_or(0)),
                    .hit = frame.hit,
                    .indexed = !frame.crystals.empty()};
  if (to.lost_messages) return;
  try {
    if (!to.messages.store) to.messages.store = make_store_();
    to.messages.append(message.json);
  } catch (const std::system_error& error) {
    to.lost_messages = true;
    spdlog::error("series {}: its frames cannot be had over HTTP: {}", to.series.id, error.what());
  }
}

void History::add(const Message& message) {
  const std::scoped_lock lock(mutex_);
  if (message.type == "start") return start(message);
  Entry& to = entry(message.series.id);
  if (message.frame != nullptr) return add_frame(to, message);
  Json fields = Json::parse(message.json);
  if (message.type != "advice") {
    to.summary = std::move(fields);
    return;
  }
  // Control software that missed a message asks here, so advice is added at once, without waiting for the
  // next summary.
  for (const char* key : {"type", "format_version", "series", "sequence", "tag"}) fields.erase(key);
  add_advice(to.summary, fields);
}

void History::take_scales(const SeriesInfo& series, const SeriesTotals& totals) {
  if (!totals.reduction || !totals.reduction->scales) return;
  const std::scoped_lock lock(mutex_);
  const std::vector<FrameScale>& scales = *totals.reduction->scales;
  std::deque<Row>& rows = entry(series.id).rows;
  for (std::size_t i = 0; i < std::min(rows.size(), scales.size()); ++i) rows[i].scale = scales[i];
}

void History::on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) {
  if (reduced.finished && reduced.finished->map) {
    std::string picture = density_svg(*reduced.finished->map);
    const std::scoped_lock lock(mutex_);
    entry(series.id).density = std::move(picture);
  }
  if (!reduced.stills) return;
  std::int64_t first = 0;
  reduced.stills->run.stills.for_each_block([&](std::span<const Still> stills) {
    const std::vector<Placement> placements = reduced.stills->placements.read(first, std::ssize(stills));
    first += std::ssize(stills);
    const std::scoped_lock lock(mutex_);
    std::deque<Row>& rows = entry(series.id).rows;
    for (std::size_t i = 0; i < stills.size(); ++i) {
      FrameScale& scale = rows.at(stills[i].frame - series.first_frame).scale;
      if (placements[i].merged && scale.scale == 0)
        scale = {std::exp(placements[i].fit.log_scale), placements[i].fit.b_factor};
    }
  });
}

Json History::list() const {
  const std::scoped_lock lock(mutex_);
  Json list = Json::array();
  for (const std::unique_ptr<Entry>& each : entries_) {
    Json& brief = list.emplace_back();
    for (const char* key : {"series", "tag", "mode", "start_time", "detector_series_id", "complete", "frames",
                            "hits", "indexed", "space_group", "resolution", "verdict"})
      brief[key] = field(each->summary, key);
    brief["d_min"] = field(field(field(each->summary, "table_one"), "overall"), "d_min");
  }
  return list;
}

bool History::knows(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [&](const auto& each) { return each->series.id == id; });
}

Json History::summary(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return entry(id).summary;
}

std::string History::frames(const std::string& id, std::int64_t from, std::int64_t most) const {
  std::unique_lock lock(mutex_);
  const Entry& own = entry(id);
  if (own.lost_messages) throw std::runtime_error("the frames' messages could not be kept; see frames.jsonl");
  const Stored<char> messages = own.messages;
  from = std::max(from, own.series.first_frame);
  std::vector<Row> rows;
  for (std::int64_t i = from - own.series.first_frame;
       i < std::ssize(own.rows) && std::ssize(rows) < most && own.rows[i].bytes > 0; ++i)
    rows.push_back(own.rows[i]);
  lock.unlock();
  std::string list;
  for (const Row& row : rows) {
    const std::vector<char> message = messages.read(row.offset, row.bytes);
    list.append(list.empty() ? "" : ",").append(message.data(), message.size());
  }
  return fmt::format(R"({{"frames":[{}],"next":{}}})", list, from + std::ssize(rows));
}

Json History::chart(const std::string& id, std::int64_t from, std::int64_t to, std::int64_t points) const {
  std::unique_lock lock(mutex_);
  const std::int64_t first_frame = entry(id).series.first_frame;
  from = std::max(from, first_frame);
  to = std::min(to, first_frame + std::ssize(entry(id).rows));
  lock.unlock();
  const std::int64_t step = std::max<std::int64_t>(divide_up(to - from, points), 1);
  constexpr std::array names{"spots", "resolution", "hit_rate", "indexed_rate", "scale", "b_factor"};
  Json json{{"frames_a_point", step}, {"frame", Json::array()}};
  for (const char* name : names) json[name] = Json::array();
  for (std::int64_t start = from; start < to; start += step) {
    std::array<Mean, names.size()> means;
    lock.lock();  // locked for one bin at a time, so that new messages are not held up
    const std::deque<Row>& rows = entry(id).rows;
    std::for_each(rows.begin() + (start - first_frame),
                  rows.begin() + (std::min(start + step, to) - first_frame), [&](const Row& row) {
                    means[0].add(row.spots, row.spots >= 0);
                    means[1].add(row.resolution, row.resolution > 0);
                    means[2].add(row.hit ? 1 : 0, row.spots >= 0);
                    means[3].add(row.indexed ? 1 : 0, row.spots >= 0);
                    means[4].add(row.scale.scale, row.scale.scale > 0);
                    means[5].add(row.scale.b_factor, row.scale.scale > 0);
                  });
    lock.unlock();
    json["frame"].push_back(start);
    for (std::size_t i = 0; i < names.size(); ++i) json[names.at(i)].push_back(means.at(i).json());
  }
  return json;
}

std::string History::density(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const std::string& picture = entry(id).density;
  return picture.empty() ? density_svg({}) : picture;
}

Json History::grids(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const Entry& own = entry(id);
  Json list = Json::array();
  std::int64_t place = -own.series.first_frame;
  for (const Grid& grid : own.series.settings.grid.value_or(Grids{})) {
    std::vector<int> spots(grid.boxes(), -1);
    for (std::int64_t frame = 0; frame < grid.boxes(); ++frame, ++place) {
      if (place >= 0 && place < std::ssize(own.rows)) spots[grid.box_of(frame)] = own.rows[place].spots;
    }
    list.push_back({{"columns", grid.columns}, {"rows", grid.rows}, {"spots", std::move(spots)}});
  }
  return list;
}

}  // namespace braggd
