#include "output/history.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "model/results/finished.hpp"
#include "output/density_svg.hpp"
#include "output/file_names.hpp"
#include "output/messages.hpp"
#include "output/result_folders.hpp"
#include "output/stored_series.hpp"
#include "support/open_file.hpp"

namespace braggd {

std::shared_ptr<History::Entry> History::recent(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, id, &Entry::id);
  return found == entries_.end() ? nullptr : *found;
}

void History::start(const Message& message) {
  const SeriesInfo& series = message.series;
  const auto started = std::make_shared<Entry>();
  started->id = series.id;
  started->summary = Json::parse(message.json);
  started->summary.update(summary_fields(series, {.geometry = series.geometry}, {}));
  started->record.first_frame = series.first_frame;
  started->record.grids = series.settings.grid.value_or(Grids{});

  const std::scoped_lock lock(mutex_);
  if (const auto revised = std::ranges::find(entries_, series.id, &Entry::id); revised != entries_.end()) {
    started->summary["warnings"] = (*revised)->summary["warnings"];
    *revised = started;
    return;
  }
  entries_.push_front(started);
  std::size_t count = 0;
  std::size_t frames = 0;
  std::erase_if(entries_, [&](const std::shared_ptr<Entry>& each) {
    const bool too_old = ++count > most_series || frames > most_frames;
    const std::scoped_lock counting(each->record.mutex);
    frames += each->record.rows.size();
    return too_old && each->summary["complete"] == true;
  });
}

void History::add_frame(SeriesRecord& to, const Message& message) {
  const FrameResult& frame = *message.frame;
  const std::scoped_lock lock(to.mutex);
  to.row_of(frame.number) = {.offset = to.messages.count,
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
    spdlog::error("series {}: its frames cannot be had over HTTP: {}", message.series.id, error.what());
  }
}

void History::add(const Message& message) {
  if (message.type == "start") return start(message);
  const std::shared_ptr<Entry> to = recent(message.series.id);
  if (message.frame != nullptr) return add_frame(to->record, message);
  Json fields = Json::parse(message.json);
  if (message.type == "end" && fields["folder"].is_string()) index_.add(brief_of(fields));
  const std::scoped_lock lock(mutex_);
  if (message.type != "advice") {
    to->summary = std::move(fields);
    return;
  }
  // Control software that missed a message asks here, so advice is added at once, without waiting for the
  // next summary.
  for (const char* key : {"type", "format_version", "series", "sequence", "tag"}) fields.erase(key);
  add_advice(to->summary, fields);
}

void History::take_scales(const SeriesInfo& series, const SeriesTotals& totals) {
  const std::shared_ptr<Entry> entry = recent(series.id);
  if (!entry || !totals.reduction || !totals.reduction->scales) return;
  const std::scoped_lock lock(entry->record.mutex);
  const std::vector<FrameScale>& scales = *totals.reduction->scales;
  std::deque<SeriesRecord::Row>& rows = entry->record.rows;
  for (std::size_t i = 0; i < std::min(rows.size(), scales.size()); ++i) rows[i].scale = scales[i];
}

void History::on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) {
  const std::shared_ptr<Entry> entry = recent(series.id);
  if (reduced.finished && reduced.finished->map) {
    std::string picture = density_svg(*reduced.finished->map);
    const std::scoped_lock lock(mutex_);
    entry->density = std::move(picture);
  }
  if (!reduced.stills) return;
  std::int64_t first = 0;
  reduced.stills->run.stills.for_each_block([&](std::span<const Still> stills) {
    const std::vector<Placement> placements = reduced.stills->placements.read(first, std::ssize(stills));
    first += std::ssize(stills);
    const std::scoped_lock lock(entry->record.mutex);
    for (std::size_t i = 0; i < stills.size(); ++i) {
      FrameScale& scale = entry->record.row_of(stills[i].frame).scale;
      if (placements[i].merged && scale.scale == 0)
        scale = {std::exp(placements[i].fit.log_scale), placements[i].fit.b_factor};
    }
  });
}

SeriesPage History::list(const SeriesQuery& query) const {
  SeriesPage page;
  std::set<std::string> listed;
  std::unique_lock lock(mutex_);
  for (const std::shared_ptr<Entry>& each : entries_) {
    listed.insert(each->id);
    Json brief = brief_of(each->summary);
    if (query.matches(brief) && page.total++ >= query.offset && page.briefs.size() < query.limit)
      page.briefs.push_back(std::move(brief));
  }
  lock.unlock();
  index_.list(query, listed, page);
  return page;
}

std::filesystem::path History::stored_folder(const std::string& id) const {
  const std::optional<std::filesystem::path> found = folder(id);
  if (!found) throw std::out_of_range("the series' folder is no longer in the output folder");
  return *found;
}

std::optional<std::filesystem::path> History::folder(const std::string& id) const {
  std::optional<std::filesystem::path> path;
  if (is_in_memory(id)) {
    if (const Json stated = summary(id)["folder"]; stated.is_string()) path = stated.get<std::string>();
  } else if (path = index_.folder_of(id); !path) {
    throw std::out_of_range("there is no such series; /api/v1/series lists them");
  }
  if (!path || !std::filesystem::is_directory(*path) || !lies_under(*path, output_)) return std::nullopt;
  return std::filesystem::canonical(*path);
}

Json History::summary(const std::string& id) const {
  const std::shared_ptr<Entry> entry = recent(id);
  if (!entry) return stored_summary(stored_folder(id), id);
  const std::scoped_lock lock(mutex_);
  return entry->summary;
}

std::shared_ptr<const SeriesRecord> History::record(const std::string& id) const {
  constexpr std::size_t most_read_back = 4;  // a page asks for one series' frames several times
  if (const std::shared_ptr<Entry> entry = recent(id)) return {entry, &entry->record};
  std::unique_lock lock(mutex_);
  for (const auto& [known, record] : read_back_) {
    if (known == id) return record;
  }
  lock.unlock();
  std::shared_ptr<const SeriesRecord> record = stored_record(stored_folder(id), summary(id));
  lock.lock();
  read_back_.emplace_front(id, record);
  read_back_.resize(std::min(read_back_.size(), most_read_back));
  return record;
}

std::string History::density(const std::string& id) const {
  if (const std::shared_ptr<Entry> entry = recent(id)) {
    const std::scoped_lock lock(mutex_);
    return entry->density.empty() ? density_svg({}) : entry->density;
  }
  const std::filesystem::path path = stored_folder(id) / file_names::density_name;
  if (!std::filesystem::exists(path)) return density_svg({});
  const OpenFile file(path);
  std::string picture(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(picture)));
  return picture;
}

}  // namespace braggd
