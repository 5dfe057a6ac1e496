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
  fields.update(summary_fields(record.series, totals, record.warnings));
  return fields;
}

std::string Reporter::send(Record& record, std::string_view type, const Json& fields) {
  const std::scoped_lock lock(mutex_);
  std::string text = to_text(message(record, type, fields));
  ++record.sequence;
  if (publish_) publish_(type, text);
  return text;
}

void Reporter::warn(Record& record, const Advice& advice) {
  spdlog::warn("series {}: {}: {}", record.series.id, advice.code, advice.text);
  send(record, "advice", advice_fields(advice));
  const std::scoped_lock lock(mutex_);
  record.warnings.push_back(advice);
}

void Reporter::write_now(Record& record, const std::function<void()>& action) {
  const std::string failure = failure_of(action);
  if (failure.empty()) return;
  record.files.reset();
  files_failed_ = true;
  warn(record,
       {"files_failed", "The series' files cannot be written (" + failure + "). Its messages go on."});
}

void Reporter::write_later(const SeriesInfo& series, std::function<void(SeriesFiles&)> action) {
  constexpr int most_waiting = 2048;
  writer_.wait_for_backlog_under(most_waiting);
  writer_.post([this, record = records_.at(series.id), action = std::move(action)] {
    if (record->files) write_now(*record, [&] { action(*record->files); });
  });
}

void Reporter::on_start(const SeriesInfo& series) {
  const std::shared_ptr<Record> record = records_[series.id] = std::make_shared<Record>();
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
  std::string line = send(record, "frame", frame_fields(frame, Clock::now()));
  if (!record.folder) return;
  write_later(series, [copy = without_reflections(frame), line = std::move(line)](
                          SeriesFiles& files) mutable { files.add_frame(std::move(copy), std::move(line)); });
}

void Reporter::on_advice(const SeriesInfo& series, const Advice& advice) {
  warn(*records_.at(series.id), advice);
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
