#include "daemon/bench/bench.hpp"

#include <fmt/format.h>
#include <fstream>
#include "daemon/options/devices.hpp"
#include "ingest/files/reference_file.hpp"
#include "output/file_names.hpp"

namespace braggd {

Bench::Bench(const Options& given)
    : options(given),
      workers(make_workers(given.compute, Lifetime::long_lived)),
      gpu_id(first_gpu(given.compute)) {}

Recipe Bench::recipe(const std::string& usual_detector) const {
  Recipe chosen = options.recipe;
  if (chosen.detector.empty()) chosen.detector = usual_detector;
  return chosen;
}

Recipe Bench::sweep_recipe() const {
  Recipe sweep = recipe("16M");
  sweep.frames = options.bench.sweep_frames;
  sweep.oscillation_deg = 0.1;  // the default of 3600 frames is then a full turn
  return sweep;
}

const TrueSeries& Bench::stills(const std::string& usual) {
  const Recipe chosen = recipe(usual);
  return stills_.try_emplace(chosen.detector, chosen, make_renderer(options.compute), options.compute.threads)
      .first->second;
}

std::int64_t Bench::frames(std::int64_t frames_on_a_gpu) const {
  if (options.bench.frames > 0) return options.bench.frames;
  return gpu_id ? frames_on_a_gpu : options.recipe.frames;
}

void Bench::check_frames(const std::string& row, const Judge& judge) {
  constexpr double least_share_right = 0.99;  // a random orientation is occasionally too hard to index
  report.require(row, "the share of frames that are right", judge.share_right(), least_share_right);
}

void Bench::check_merge(const std::string& row, const MergedData* merged, const TrueCrystal& truth) {
  if (merged == nullptr) return report.wrong.push_back(fmt::format("row {}: nothing was merged", row));
  std::vector<ReferenceReflection> reflections;
  for (const MergedReflection& each : merged->reflections)
    reflections.push_back({each.index, each.mean.value});
  std::vector<std::string> groups = merged->report.alternatives;
  groups.push_back(merged->report.space_group);
  check_data(row, reflections, groups, truth);
}

void Bench::check_files(const std::string& row, const std::filesystem::path& folder,
                        const TrueCrystal& truth) {
  const Json summary = Json::parse(std::ifstream(folder / file_names::summary_name));
  if (summary.at("space_group").is_null()) return check_merge(row, nullptr, truth);
  std::vector<std::string> groups = summary.at("space_group_alternatives");
  groups.push_back(summary.at("space_group"));
  check_data(row, read_reference(folder / file_names::merged_name).reflections, groups, truth);
}

void Bench::check_data(const std::string& row, std::span<const ReferenceReflection> merged,
                       const std::vector<std::string>& space_groups, const TrueCrystal& truth) {
  if (std::ranges::find(space_groups, truth.space_group) == space_groups.end())
    report.wrong.push_back(
        fmt::format("row {}: the space group is {}, not {}", row, space_groups.back(), truth.space_group));
  constexpr double least_correlation = 0.99;  // simulated data are strong, so a lower value means a fault
  const double correlation = correlation_with_truth(merged, truth);
  report.figures.push_back({row, "correlation of merged and true intensities", 100 * correlation, "%"});
  report.require(row, "that correlation", correlation, least_correlation);
}

}  // namespace braggd
