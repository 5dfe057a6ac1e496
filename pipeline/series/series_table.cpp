#include "pipeline/series/series_table.hpp"

#include <algorithm>

#include "pipeline/series/setup.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

// These limits are far above what a beamline needs, and only bound the memory of a daemon that runs for
// months.
constexpr std::ptrdiff_t max_open_series = 32;   // a series that never gets a frame never times out
constexpr std::ptrdiff_t max_ended_series = 16;  // remembered, to recognise their late frames
constexpr std::size_t max_waiting_settings = 64;

bool has_expired(const NextSeries& next) { return Clock::now() >= next.expiry; }

/// Whether the strays are a new series whose start message was lost. The evidence is a run of consecutive
/// frames that begins below `reached`, among the numbers that the ended series has already covered.
bool strays_are_new_series(const Strays& strays, std::int64_t reached) {
  constexpr int frames_with_an_end_message = 2;  // an end message is itself evidence of a series
  const int needed = strays.ended_by.empty() ? frames_that_make_a_series : frames_with_an_end_message;
  const std::set<std::int64_t> numbers = strays.numbers();
  return std::ranges::any_of(numbers, [&](std::int64_t first) {
    int run = 1;
    while (run < needed && numbers.contains(first + run)) ++run;
    return first < reached && run == needed;
  });
}

}  // namespace

void SeriesTable::start(int source, const std::string& key, SeriesHeader header) {
  if (Entry* entry = entry_of(key); entry != nullptr && !entry->series->end_reason()) {
    Series& series = *entry->series;
    if (series.hear_start(source)) return;
    // The network may have repeated the message, or the detector may have begun again with the same settings.
    if (header.digest && header.digest == series.header().digest && !series.has_heard_end() &&
        (series.ledger().heard_any() || next().empty())) {
      if (series.ledger().heard_any()) entry->repeated_start = {source, std::move(header)};
      return;
    }
  }
  start_afresh(source, key, std::move(header));
}

void SeriesTable::start_afresh(int source, const std::string& key, SeriesHeader header) {
  if (const std::shared_ptr<Series> earlier = find(key))
    earlier->close(earlier->has_heard_end() ? EndReason::finished : EndReason::stopped);
  take_next_settings(header);
  header.forget_doubts(defaults_);
  header.stated = overlay(header.stated, defaults_);
  const std::int64_t first_frame = header.first_frame;
  open(key, std::move(header), first_frame)->hear_start(source);
}

/// Settings for this detector series id are applied last, so that they win over settings for any series.
void SeriesTable::take_next_settings(SeriesHeader& header) {
  std::erase_if(next_, has_expired);
  for (const std::optional<std::int64_t>& id : {std::optional<std::int64_t>{}, header.detector_series_id}) {
    const auto found = std::ranges::find(next_, id, &NextSeries::detector_series_id);
    if (found == next_.end()) continue;
    header.take(found->user);
    next_.erase(found);
  }
}

std::optional<NextSeries> SeriesTable::set_next(NextSeries next) {
  for (const std::shared_ptr<Series>& series : live()) {
    if (next.detector_series_id && next.detector_series_id == series->info()->detector_series_id &&
        revise(series->info()->id, [&](SeriesHeader& header) { header.take(next.user); }) == Revision::done)
      return std::nullopt;
  }
  std::erase_if(next_, has_expired);
  const auto earlier = std::ranges::find(next_, next.detector_series_id, &NextSeries::detector_series_id);
  if (earlier != next_.end()) return std::exchange(*earlier, std::move(next));
  if (next_.size() == max_waiting_settings)
    throw InputError(
        "settings for 64 series are waiting already; send these once some of those have started");
  next_.push_back(std::move(next));
  return std::nullopt;
}

std::vector<NextSeries> SeriesTable::next() const {
  std::vector<NextSeries> waiting = next_;
  std::erase_if(waiting, has_expired);
  return waiting;
}

Revision SeriesTable::revise(const std::string& id, const std::function<void(SeriesHeader&)>& change) {
  const auto entry =
      std::ranges::find(entries_, id, [](const Entry& each) { return each.series->info()->id; });
  if (entry == entries_.end()) return Revision::unknown_series;
  std::shared_ptr<Series>& series = entry->series;
  if (series->end_reason() || series->ledger().heard_any()) return Revision::too_late;
  SeriesHeader header = series->header();
  change(header);
  series = std::make_shared<Series>(std::move(header), series->info()->first_frame, context_,
                                    SeriesOrigin{.revised = series.get()});
  return Revision::done;
}

SeriesTable::Entry* SeriesTable::entry_of(const std::string& key) {
  const auto found = std::ranges::find(entries_.rbegin(), entries_.rend(), key, &Entry::key);
  return found == entries_.rend() ? nullptr : &*found;
}

std::shared_ptr<Series> SeriesTable::find(const std::string& key) const {
  const auto found = std::ranges::find(entries_.rbegin(), entries_.rend(), key, &Entry::key);
  return found == entries_.rend() ? nullptr : found->series;
}

std::shared_ptr<Series> SeriesTable::series_for(const std::string& key, const Frame& frame,
                                                bool follows_strays) {
  Entry* const entry = entry_of(key);
  if (entry == nullptr) return nullptr;
  // A detector that has restarted counts from 0. Frame 1 is evidence too, since frame 0 may be lost or late.
  if (auto repeated = std::exchange(entry->repeated_start, std::nullopt);
      repeated && frame.number < 2 && !entry->series->ledger().is_open(frame.number))
    start_afresh(repeated->first, key, std::move(repeated->second));

  const std::shared_ptr<Series> series = find(key);
  if (series->end_reason()) {
    const bool resumes = series->end_reason() == EndReason::timeout && series->ledger().is_open(frame.number);
    return resumes && !follows_strays ? open_continuation(key, *series, frame.number) : nullptr;
  }
  if (!series->ledger().heard_any() && lacks_only_size(series->header(), series->info()->settings)) {
    if (!frame.fault.empty()) return nullptr;  // a later frame may give the size
    revise(series->info()->id, [&](SeriesHeader& header) { header.size = frame.format.size; });
  }
  return find(key);
}

std::shared_ptr<Series> SeriesTable::adopt(const std::string& key, const Strays& strays) {
  std::shared_ptr<Series> earlier = find(key);
  if (earlier && !earlier->end_reason()) return earlier;
  const std::set<std::int64_t> numbers = strays.numbers();
  if (!earlier || strays_are_new_series(strays, earlier->ledger().next_hole())) {
    SeriesHeader header;
    header.size = strays.size();
    header.stated = defaults_;
    header.start_missed = true;
    return open_without_start(key, std::move(header), *numbers.begin(), /*continued=*/nullptr);
  }
  const auto next = numbers.lower_bound(earlier->ledger().next_hole());
  const bool resumes =
      next != numbers.end() && (earlier->end_reason() == EndReason::timeout ||
                                *next < earlier->info()->frames_expected.value_or(max_series_frames));
  return resumes ? open_continuation(key, *earlier, *next) : earlier;
}

/// A continuation begins where the earlier series stopped, so that frames lost in the pause are reported.
/// After a gap of `longest_jump` or more, it begins at `frame` instead.
std::shared_ptr<Series> SeriesTable::open_continuation(const std::string& key, Series& earlier,
                                                       std::int64_t frame) {
  const std::int64_t reached = earlier.ledger().next_hole();
  return open_without_start(key, earlier.header(), frame - reached < longest_jump ? reached : frame,
                            &earlier);
}

std::shared_ptr<Series> SeriesTable::open_without_start(const std::string& key, SeriesHeader header,
                                                        std::int64_t first_frame, Series* continued) {
  header.digest.reset();
  std::shared_ptr<Series> series = open(key, std::move(header), first_frame, continued);
  // Every source is marked as started, so that a later start message opens a new series.
  for (int source = 0; source < context_.sources; ++source) series->hear_start(source);
  return series;
}

std::vector<std::shared_ptr<Series>> SeriesTable::live() const {
  std::vector<std::shared_ptr<Series>> live;
  for (const Entry& entry : entries_) {
    if (!entry.series->has_ended()) live.push_back(entry.series);
  }
  return live;
}

std::shared_ptr<Series> SeriesTable::open(const std::string& key, SeriesHeader header,
                                          std::int64_t first_frame, Series* continued) {
  auto series = std::make_shared<Series>(std::move(header), first_frame, context_,
                                         SeriesOrigin{.continued = continued});
  const auto has_ended = [](const Entry& entry) { return entry.series->has_ended(); };
  const auto is_open = [](const Entry& entry) { return !entry.series->end_reason(); };
  while (std::ranges::count_if(entries_, has_ended) > max_ended_series)
    entries_.erase(std::ranges::find_if(entries_, has_ended));
  if (std::ranges::count_if(entries_, is_open) >= max_open_series)
    std::ranges::find_if(entries_, is_open)->series->close(EndReason::timeout);
  entries_.push_back({key, series});
  return series;
}

}  // namespace braggd
