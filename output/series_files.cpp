#include "output/series_files.hpp"

#include <algorithm>
#include "output/crystfel_stream.hpp"
#include "output/density_svg.hpp"
#include "output/file_names.hpp"
#include "output/final_cif.hpp"
#include "output/fitted_pdb.hpp"
#include "output/ispyb_xml.hpp"
#include "output/mtz_files.hpp"
#include "output/report_html.hpp"
#include "output/results_file.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

using namespace file_names;

const fs::path& cleared(const fs::path& folder) {
  clear_results(folder);
  return folder;
}

/// The files of each wavelength or state.
void write_parts(const SeriesReduced& reduced, const Provenance& provenance, const fs::path& folder) {
  for (std::size_t i = 0; const MergedPart& part : reduced.merged->report.parts) {
    const FinishedPart& finished = reduced.finished->parts.at(i++);
    if (!finished.data) continue;
    write_merged_mtz(*part.data, folder / part_name("merged", part.name));
    write_final_mtz(*finished.data, provenance, folder / part_name("final", part.name));
    if (finished.difference)
      write_difference_mtz(*finished.data, *finished.difference, provenance,
                           folder / part_name("difference", part.name));
  }
}

}  // namespace

Jobs data_file_jobs(const SeriesReduced& reduced, const Provenance& provenance, const fs::path& folder) {
  Jobs jobs;
  if (!reduced.merged) return jobs;
  if (reduced.finished) {
    jobs.emplace_back(
        [&] { write_final_cif(*reduced.finished, *reduced.merged, provenance, folder / final_cif_name); });
    jobs.emplace_back([&] { write_final_mtz(*reduced.finished, provenance, folder / final_mtz_name); });
    if (!reduced.finished->parts.empty())
      jobs.emplace_back([&] { write_parts(reduced, provenance, folder); });
  }
  if (reduced.finished && reduced.finished->map) {
    jobs.emplace_back([&] { write_maps_mtz(*reduced.finished, provenance, folder / maps_name); });
    jobs.emplace_back([&] { write_fitted_pdb(*reduced.finished, provenance, folder / fitted_name); });
    jobs.emplace_back([&] { write_text(density_svg(*reduced.finished->map), folder / density_name); });
  }
  jobs.emplace_back([&] { write_merged_mtz(*reduced.merged, folder / merged_name); });
  if (reduced.merged->observations.count > 0)
    jobs.emplace_back([&] { write_unmerged_mtz(*reduced.merged, folder / unmerged_name); });
  return jobs;
}

void write_reports(const Json& summary, const SeriesReduced& reduced, const FrameTrace& frames,
                   const Provenance& provenance, const fs::path& folder) {
  write_text(report_html(summary, reduced, frames, provenance), folder / report_name);
  if (reduced.finished)
    write_text(ispyb_xml(summary, reduced, provenance, fs::absolute(folder)), folder / ispyb_name);
}

void write_summary(const Json& summary, const fs::path& folder) {
  write_text(to_text(summary, 2) + '\n', folder / summary_name);
}

SeriesFiles::SeriesFiles(fs::path folder, const SeriesInfo& series)
    : folder_(std::move(folder)),
      series_(series),
      frames_(cleared(folder_) / frames_name),
      next_frame_(series.first_frame) {
  results_ = std::make_unique<ResultsFile>(partial_path(folder_ / results_name), series);
}

SeriesFiles::~SeriesFiles() = default;

void SeriesFiles::add_frame(FrameResult frame, std::string line) {
  const std::int64_t number = frame.number;
  early_frames_[number] = {std::move(frame), std::move(line)};
  while (const auto next = early_frames_.extract(next_frame_)) {
    frames_.add(next.mapped().second);
    trace_.add(next.mapped().first);
    results_->add_frame(std::move(next.mapped().first));
    ++next_frame_;
  }
}

void SeriesFiles::add_reflections(std::span<const SweepReflection> reflections) {
  results_->add_reflections(reflections);
}

void SeriesFiles::finish(const SeriesTotals& totals) {
  frames_.close();
  const Provenance provenance = provenance_of(series_);
  Jobs jobs = data_file_jobs(reduced_, provenance, folder_);
  // The longest work stays on this thread, because its use of the processor shows that the disk answers.
  if (jobs.empty()) jobs.emplace_back([] {});
  const std::function<void()> longest = jobs.front();
  jobs.front() = [&] {
    if (reduced_.stills)
      write_crystfel_streams(*reduced_.stills, series_, folder_, [&](std::span<const StoredStill> crystals) {
        results_->add_stills(reduced_.stills->run, crystals);
      });
    if (totals.geometry && totals.indexed > 0 && series_.settings.layout)
      write_refined_geometry(*totals.geometry, series_, folder_);
    results_->finish(totals, reduced_);
    longest();
  };
  run_together(jobs);
  // A grid has no data set to report on, and nor has a series that a shutdown cut off with nothing merged.
  wants_report_ = totals.reduction && series_.mode != Mode::grid &&
                  (reduced_.merged || totals.end_reason != EndReason::shutdown);
  results_.reset();
  fs::rename(partial_path(folder_ / results_name), folder_ / results_name);
}

void SeriesFiles::summarise(const Json& summary) {
  if (wants_report_) write_reports(summary, reduced_, trace_, provenance_of(series_), folder_);
  write_summary(summary, folder_);
}

void SeriesFiles::give_up() {
  results_.reset();
  clear_partial_results(folder_);
  frames_.flush();
}

void SeriesFiles::discard() {
  results_.reset();
  std::error_code ignored;
  for (const fs::path& path : {folder_ / frames_name, partial_path(folder_ / results_name), folder_})
    fs::remove(path, ignored);
}

}  // namespace braggd
