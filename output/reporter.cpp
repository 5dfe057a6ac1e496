#include "output/reporter.hpp"

#include <spdlog/spdlog.h>

#include "output/messages.hpp"

namespace braggd {

namespace {

/// The files get their reflections from the series' reduction.
FrameResult without_reflections(FrameResult frame) {
  for (IndexedCrystal& crystal : frame.crystals) crystal.reflections = std::vector<Reflection>();
  return frame;
}

}  // namespace

Json Reporter::message(const Record& record, std::string_view type, const Json& fields) {
  Json json{{"type", type},
            {"format_version", format_version},
            {"series", record.series.id},
            {"sequence", record.sequence}};
  if (record.series.settings.tag) json["tag"] = *record.series.settings.tag;
  json.update(fields);
  return json;
}

Json Reporter::summary(const Record& record, const SeriesTotals& totals) const {
  const std::scoped_lock lock(mutex_);
  Json fields = start_fields(record.series, record.folder);
  fields.update(summary_fields(record.series, totals, record.advice));
  return fields;
}

std::string Reporter::send(Record& record, std::string_view type, const Json& fields,
                           const FrameResult* frame) {
  const std::scoped_lock lock(mutex_);
  std::string text = to_text(message(record, type, fields));
  ++record.sequence;
  if (publish_) publish_({type, text, record.series, frame});
  return text;
}

void Reporter::advise(Record& record, const Advice& advice) {
  if (advice.code == "files_failed") files_failed_ = true;
  Json fields = advice_fields(advice);
  if (advice.last_arrival)
    fields["latency_ms"] = tidy(1000 * Seconds(Clock::now() - *advice.last_arrival).count(), 3);
  send(record, "advice", fields);
  spdlog::log(advice.is_decision() ? spdlog::level::info : spdlog::level::warn, "series {}: {}: {}",
              record.series.id, advice.code, advice.text);
  const std::scoped_lock lock(mutex_);
  record.advice.push_back(advice);
}

void Reporter::write_now(Record& record, const std::function<void()>& action) {
  const std::string failure = failure_of(action);
  if (failure.empty()) return;
  record.files.reset();

  advise(record,
         {"files_failed", "The series' files cannot be written (" + failure + "). Its messages go on."});
}

void Reporter::write_later(const SeriesInfo& series, std::function<void(SeriesFiles&)> action) {
  constexpr int most_waiting = 2048;
  writer_.wait_for_backlog_under(most_waiting);
  writer_.post([this, record = records_.at(series.id), action = std::move(action)] {
    if (record->files) write_now(*record, [&] { action(*record->files); });
  });
}

/// The earlier start's files hold no frame. Its folder goes too, so that the new settings can name another.
void Reporter::forget_first_start(const SeriesInfo& series, Record& revised) {
  writer_.flush();
  Record& earlier = *records_.at(series.id);
  revised.sequence = earlier.sequence;
  revised.advice = earlier.advice;
  if (earlier.files) earlier.files->discard();
}

void Reporter::on_start(const SeriesInfo& series) {
  const auto record = std::make_shared<Record>();
  if (series.revised) forget_first_start(series, *record);
  records_[series.id] = record;
  record->series = series;
  const std::string failure = failure_of([&] {
    if (options_.folder.empty()) return;
    record->folder = std::filesystem::absolute(
        options_.folder_for_each_series ? make_series_folder(options_.folder, series) : options_.folder);
  });
  spdlog::info("series {} starts: {}", series.id, name(series.mode));
  send(*record, "start", start_fields(series, record->folder));
  writer_.post([this, record, failure] {
    write_now(*record, [&] {
      if (!failure.empty()) throw std::runtime_error(failure);
      if (record->folder) record->files.emplace(*record->folder, record->series);
    });
  });
}

void Reporter::on_frame(const SeriesInfo& series, const FrameResult& frame) {
  Record& record = *records_.at(series.id);
  std::string line = send(record, "frame", frame_fields(frame, Clock::now()), &frame);
  if (!record.folder) return;
  write_later(series, [copy = without_reflections(frame), line = std::move(line)](
                          SeriesFiles& files) mutable { files.add_frame(std::move(copy), std::move(line)); });
}

void Reporter::on_advice(const SeriesInfo& series, const Advice& advice) {
  advise(*records_.at(series.id), advice);
}

void Reporter::on_reflections(const SeriesInfo& series, const SweepReflections& reflections) {
  write_later(series, [reflections](SeriesFiles& files) { files.add_reflections(*reflections); });
}

void Reporter::on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) {
  write_later(series, [reduced](SeriesFiles& files) { files.add_reduced(reduced); });
}

void Reporter::on_progress(const SeriesInfo& series, const SeriesTotals& totals) {
  Record& record = *records_.at(series.id);
  send(record, "progress", summary(record, totals));
  write_later(series, &SeriesFiles::flush);
}

void Reporter::on_end(const SeriesInfo& series, const SeriesTotals& totals) {
  writer_.post([this, record = records_.extract(series.id).mapped(), totals] {
    finisher_.post([this, record, totals] { end(*record, totals); });
  });
}

void Reporter::flush() {
  writer_.flush();
  finisher_.flush();
}

void Reporter::end(Record& record, const SeriesTotals& totals) {
  write_now(record, [&] {
    if (!record.files) return;
    record.files->finish(totals);
    write_summary(to_text(message(record, "end", summary(record, totals)), 2), *record.folder);
  });
  record.files.reset();
  send(record, "end", summary(record, totals));
  spdlog::info("series {} ends: {} frames analysed, {} hits, {} indexed", record.series.id,
               totals.count(FrameStatus::ok), totals.hits, totals.indexed);
}

}  // namespace braggd
