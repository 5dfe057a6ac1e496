#include "pipeline/series/series_table.hpp"

#include <algorithm>

#include "pipeline/series/setup.hpp"

namespace braggd {
namespace {

constexpr std::ptrdiff_t most_open = 32;   // a series that is armed and then forgotten never times out
constexpr std::ptrdiff_t most_ended = 16;  // remembered, to recognise their stragglers

}  // namespace

void SeriesTable::start(int source, const std::string& key, SeriesHeader header) {
  if (const std::shared_ptr<Series> series = find(key); series && !series->end_reason()) {
    if (series->hear_start(source)) return;
    series->close(EndReason::stopped);
  }
  if (const auto next = std::exchange(next_, std::nullopt); next && Clock::now() < next->second)
    header.take(next->first);
  header.stated = overlay(header.stated, defaults_);
  open(key, std::move(header), 0)->hear_start(source);
}

Revision SeriesTable::revise(const std::string& id, const std::function<void(SeriesHeader&)>& change) {
  const auto entry =
      std::ranges::find(entries_, id, [](const auto& each) { return each.second->info()->id; });
  if (entry == entries_.end()) return Revision::unknown_series;
  std::shared_ptr<Series>& series = entry->second;
  if (series->end_reason() || series->ledger().heard_any()) return Revision::too_late;
  SeriesHeader header = series->header();
  change(header);
  series = std::make_shared<Series>(std::move(header), series->info()->first_frame, context_, series.get());
  return Revision::done;
}

std::shared_ptr<Series> SeriesTable::find(const std::string& key) const {
  const auto found =
      std::find_if(entries_.rbegin(), entries_.rend(), [&](const auto& entry) { return entry.first == key; });
  return found == entries_.rend() ? nullptr : found->second;
}

std::shared_ptr<Series> SeriesTable::find_or_open(const std::string& key, const Frame& frame) {
  const std::optional<ImageSize> size = frame.fault.empty() ? std::optional(frame.format.size) : std::nullopt;
  std::shared_ptr<Series> series = find(key);
  if (series && size && lacks_only_size(series->header(), series->info()->settings)) {
    revise(series->info()->id, [&](SeriesHeader& header) { header.size = size; });
    series = find(key);
  }
  const bool continues =
      series && series->end_reason() == EndReason::timeout && frame.number >= series->ledger().next_hole();
  if (series && !continues) return series;
  SeriesHeader startless;
  startless.size = size;
  startless.stated = defaults_;
  series = open(key, continues ? series->header() : startless, frame.number);
  // A start that comes now begins a new series: this one cannot take it up.
  for (int source = 0; source < context_.sources; ++source) series->hear_start(source);
  return series;
}

std::vector<std::shared_ptr<Series>> SeriesTable::live() const {
  std::vector<std::shared_ptr<Series>> live;
  for (const auto& [key, series] : entries_) {
    if (!series->has_ended()) live.push_back(series);
  }
  return live;
}

std::shared_ptr<Series> SeriesTable::open(const std::string& key, SeriesHeader header,
                                          std::int64_t first_frame) {
  const auto has_ended = [](const auto& entry) { return entry.second->has_ended(); };
  const auto is_open = [](const auto& entry) { return !entry.second->end_reason(); };
  while (std::ranges::count_if(entries_, has_ended) > most_ended)
    entries_.erase(std::ranges::find_if(entries_, has_ended));
  if (std::ranges::count_if(entries_, is_open) >= most_open)
    std::ranges::find_if(entries_, is_open)->second->close(EndReason::timeout);
  return entries_.emplace_back(key, std::make_shared<Series>(std::move(header), first_frame, context_))
      .second;
}

}  // namespace braggd
