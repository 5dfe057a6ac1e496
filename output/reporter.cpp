#include "output/reporter.hpp"

#include <spdlog/spdlog.h>

#include "output/messages.hpp"

namespace braggd {

Json Reporter::message(const SeriesInfo& series, std::string_view type, const Json& fields) const {
  Json json{{"type", type},
            {"format_version", format_version},
            {"series", series.id},
            {"sequence", records_.at(series.id).sequence}};
  if (series.settings.tag) json["tag"] = *series.settings.tag;
  json.update(fields);
  return json;
}

Json Reporter::summary(const SeriesInfo& series, const SeriesTotals& totals) const {
  const Record& record = records_.at(series.id);
  Json fields = start_fields(series, record.folder);
  fields.update(summary_fields(series, totals, record.warnings));
  return fields;
}

std::string Reporter::send(const SeriesInfo& series, std::string_view type, const Json& fields) {
  std::string text = to_text(message(series, type, fields));
  ++records_.at(series.id).sequence;
  if (publish_) publish_(type, text);
  return text;
}

void Reporter::write(const SeriesInfo& series, const std::function<void(SeriesFiles&)>& action) try {
  if (std::optional<SeriesFiles>& files = records_.at(series.id).files) action(*files);
} catch (const std::ios::failure&) {
  give_up_files(series, std::generic_category().message(errno));
} catch (const std::system_error& error) {
  give_up_files(series, error.what());
}

void Reporter::give_up_files(const SeriesInfo& series, const std::string& why) {
  records_.at(series.id).files.reset();
  files_failed_ = true;
  on_advice(series,
            {"files_failed", "The series' files cannot be written (" + why + "). Its messages go on."});
}

void Reporter::on_start(const SeriesInfo& series) {
  Record& record = records_[series.id];
  std::string failure;
  try {
    if (!options_.folder.empty()) {
      const auto folder =
          options_.folder_for_each_series ? make_series_folder(options_.folder, series) : options_.folder;
      record.files.emplace(folder, series.first_frame);
      record.folder = std::filesystem::absolute(folder);
    }
  } catch (const std::system_error& error) {
    failure = error.what();
  }
  spdlog::info("series {} starts: {}", series.id, name(series.mode));
  send(series, "start", start_fields(series, record.folder));
  if (!failure.empty()) give_up_files(series, failure);
}

void Reporter::on_frame(const SeriesInfo& series, const FrameResult& frame) {
  std::string line = send(series, "frame", frame_fields(frame, Clock::now()));
  write(series, [&](SeriesFiles& files) { files.add_frame(frame.number, std::move(line)); });
}

void Reporter::on_advice(const SeriesInfo& series, const Advice& advice) {
  spdlog::warn("series {}: {}: {}", series.id, advice.code, advice.text);
  records_.at(series.id).warnings.push_back(advice);
  send(series, "advice", advice_fields(advice));
}

void Reporter::on_progress(const SeriesInfo& series, const SeriesTotals& totals) {
  send(series, "progress", summary(series, totals));
  write(series, &SeriesFiles::flush);
}

void Reporter::on_end(const SeriesInfo& series, const SeriesTotals& totals) {
  write(series, [&](SeriesFiles& files) {
    files.finish(to_text(message(series, "end", summary(series, totals)), 2));
  });
  send(series, "end", summary(series, totals));
  spdlog::info("series {} ends: {} frames analysed, {} hits, {} indexed", series.id,
               totals.count(FrameStatus::ok), totals.hits, totals.indexed);
  records_.erase(series.id);
}

}  // namespace braggd
