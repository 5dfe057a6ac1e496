#include "output/reporter.hpp"

#include <spdlog/spdlog.h>
#include <span>

#include "output/messages.hpp"
#include "output/series_files.hpp"

namespace braggd {
namespace {

/// The pipeline gives the verdict, but only the reporter knows whether the files were written.
SeriesTotals judged_with_files(SeriesTotals totals, std::span<const Advice> advice) {
  if (totals.verdict && totals.verdict->grade == Grade::good &&
      std::ranges::count(advice, "files_failed", &Advice::code) > 0)
    totals.verdict = {Grade::doubtful, files_failed_reason};
  return totals;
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

Json Reporter::summary(const Record& record, const SeriesTotals& totals) {
  Json fields = start_fields(record.series, record.folder);
  fields.update(summary_fields(record.series, totals, record.advice));
  return fields;
}

std::string Reporter::send(Record& record, const Json& fields, Message parts) {
  std::string text = to_text(message(record, parts.type, fields));
  ++record.sequence;
  parts.json = text;
  const std::scoped_lock lock(publishing_);
  if (publish_) publish_(parts);
  return text;
}

void Reporter::send_summary(Record& record, std::string_view type, const SeriesTotals& totals) {
  send(record, summary(record, totals), {.type = type, .series = record.series, .totals = &totals});
}

void Reporter::advise(Record& record, const Advice& advice) {
  if (advice.code == "files_failed") files_failed_ = true;
  Json fields = advice_fields(advice);
  if (advice.last_arrival)
    fields["latency_ms"] = tidy(1000 * Seconds(Clock::now() - *advice.last_arrival).count(), 3);
  send(record, fields, {.type = "advice", .series = record.series, .advice = &advice});
  spdlog::log(advice.is_decision() ? spdlog::level::info : spdlog::level::warn, "series {}: {}: {}",
              record.series.id, advice.code, advice.text);
  record.advice.push_back(advice);
}

template <class Write>
void Reporter::write(Record& record, Write write) {
  if (!record.writer) return;
  write(*record.writer);
  if (!record.folder) record.folder = record.writer->folder();
  const std::string failure = record.writer->failure();
  if (failure.empty()) return;
  advise(record,
         {"files_failed", "The series' files cannot be written (" + failure + "). Its messages go on."});
  record.writer.reset();
}

void Reporter::on_start(const SeriesInfo& series) {
  Record& record = records_[series.id];
  // A revised series starts again. Its earlier files hold no frames, and are removed with their folder,
  // because the new settings may name another folder.
  if (record.writer) record.writer->discard();
  record.series = series;
  if (!options_.folder.empty() || series.settings.results_folder)
    record.writer = std::make_unique<SeriesWriter>(options_, series);
  record.folder = record.writer ? record.writer->folder() : std::nullopt;
  spdlog::info("series {} starts: {}", series.id, name(series.mode));
  send(record, start_fields(series, record.folder), {.type = "start", .series = record.series});
  if (series.settings.folder && !is_safe_folder_name(*series.settings.folder))
    advise(record, {"bad_settings", std::string("A setting was left out. ") + unsafe_folder_problem});
  write(record, [](SeriesWriter&) {});
}

void Reporter::on_frame(const SeriesInfo& series, const FrameResult& frame) {
  Record& record = records_.at(series.id);
  std::string line = send(record, frame_fields(frame, Clock::now()),
                          {.type = "frame", .series = record.series, .frame = &frame});
  write(record, [&](SeriesWriter& writer) { writer.add_frame(frame, std::move(line)); });
}

void Reporter::on_advice(const SeriesInfo& series, const Advice& advice) {
  advise(records_.at(series.id), advice);
}

void Reporter::on_reflections(const SeriesInfo& series, const SweepReflections& reflections) {
  write(records_.at(series.id), [&](SeriesWriter& writer) { writer.add_reflections(reflections); });
}

void Reporter::on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) {
  write(records_.at(series.id), [&](SeriesWriter& writer) { writer.add_reduced(reduced); });
}

void Reporter::on_progress(const SeriesInfo& series, const SeriesTotals& totals) {
  Record& record = records_.at(series.id);
  write(record, [](SeriesWriter& writer) { writer.flush(); });
  send_summary(record, "progress", judged_with_files(totals, record.advice));
}

void Reporter::on_end(const SeriesInfo& series, const SeriesTotals& totals) {
  Record record = std::move(records_.extract(series.id).mapped());
  if (!record.writer) return end(record, totals);
  const std::scoped_lock lock(ending_);
  endings_.remove_if(
      [](const std::future<void>& each) { return each.wait_for(Seconds(0)) == std::future_status::ready; });
  endings_.push_back(std::async(
      std::launch::async, [this, record = std::move(record), totals]() mutable { end(record, totals); }));
}

void Reporter::flush() {
  std::unique_lock lock(ending_);
  const std::list<std::future<void>> endings = std::exchange(endings_, {});
  lock.unlock();
  for (const std::future<void>& ending : endings) ending.wait();
}

void Reporter::end(Record& record, const SeriesTotals& totals) {
  write(record, [&](SeriesWriter& writer) { writer.finish(totals); });
  write(record, [&](SeriesWriter& writer) {
    writer.write_summary(message(record, "end", summary(record, judged_with_files(totals, record.advice))));
  });
  record.writer.reset();
  const SeriesTotals judged = judged_with_files(totals, record.advice);
  send_summary(record, "end", judged);
  spdlog::info("series {} ends: {} frames analysed, {} hits, {} indexed{}", record.series.id,
               totals.count(FrameStatus::ok), totals.hits, totals.indexed,
               judged.verdict ? fmt::format("; {}", name(judged.verdict->grade)) : "");
}

}  // namespace braggd
