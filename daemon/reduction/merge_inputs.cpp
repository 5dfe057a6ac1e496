#include "daemon/reduction/merge_inputs.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <cstdint>
#include <set>
#include <variant>

#include "crystal/merging/recover_orientations.hpp"
#include "crystal/rotation/stored_sweeps.hpp"
#include "crystal/serial/listed_stills.hpp"
#include "ingest/files/crystfel_crystals.hpp"
#include "ingest/files/results_folder.hpp"
#include "ingest/files/results_stills.hpp"
#include "ingest/files/unmerged_mtz.hpp"
#include "output/file_names.hpp"
#include "output/group_folders.hpp"
#include "output/result_folders.hpp"
#include "output/scratch_store.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

Dataset read_unmerged_dataset(const fs::path& path) {
  UnmergedFile file = read_unmerged_file(path, make_scratch_store);
  recover_orientations(file.dataset);
  spdlog::info("{}: {} observations, and {} rows that cannot be used", path.string(),
               file.dataset.observations.count, file.unusable_rows);
  if (!std::ranges::all_of(file.dataset.sweeps, &Sweep::oriented))
    spdlog::warn("{}: batches whose headers give no angles that fit are scaled without an absorption surface",
                 path.string());
  return std::move(file.dataset);
}

/// `read(sink)` lists the crystals.
template <class Read>
StillsRun read_run(const fs::path& path, StillsRun run, Read read) {
  run.stills.store = make_scratch_store();
  run.reflections.store = make_scratch_store();
  const bool knows_wavelength = run.geometry.wavelength > 0;
  double wavelengths = 0;
  std::int64_t sparse = 0;
  read([&](ListedCrystal crystal) {
    const float wavelength = crystal.wavelength;
    if (add_listed_crystal(std::move(crystal), run)) {
      wavelengths += wavelength;
    } else {
      ++sparse;
    }
  });
  if (!knows_wavelength && run.stills.count > 0)
    run.geometry.wavelength = static_cast<float>(wavelengths / static_cast<double>(run.stills.count));
  spdlog::info("{}: {} crystals; {} more have too few reflections", path.string(), run.stills.count, sparse);
  return run;
}

StillsRun read_stream_run(const fs::path& path, std::vector<Advice>& warnings) {
  return read_run(path, {.polarisation = synchrotron_polarisation}, [&](const CrystalSink& sink) {
    if (const std::int64_t damaged = read_crystfel_crystals(path, sink); damaged > 0)
      warnings.push_back(
          {"frames_lost",
           fmt::format("Crystals that are damaged or cut short were left out of {}, {} in all.",
                       path.string(), damaged),
           {{"crystals", damaged}}});
  });
}

/// The series' own intensities, whatever it was merged with.
std::variant<Dataset, StillsRun> read_series_folder(const fs::path& folder, const Json& summary) try {
  const fs::path results = folder / file_names::results_name;
  const Json& settings = summary.at("settings");
  if (summary.at("mode") == "rotation") {
    Dataset dataset =
        dataset_of(read_results_sweeps(results, radians(settings.at("oscillation"))), make_scratch_store);
    dataset.has_wrong_rotation = std::ranges::any_of(field(summary, "warnings"), [](const Json& each) {
      return field(each, "code") == "implausible_header" && each.contains("oscillation_deg");
    });
    return dataset;
  }
  if (summary.at("indexed") == 0) return StillsRun{};
  const StillsRun run{read_results_geometry(results),
                      settings.value("polarisation", synchrotron_polarisation)};
  return read_run(folder, run, [&](const CrystalSink& sink) {
    read_results_stills(results, run.geometry.wavelength, sink);
  });
} catch (const Json::exception& error) {
  throw InputError((folder / file_names::summary_name).string() + ": the file is damaged (" + error.what() +
                   ")");
}

std::variant<Dataset, StillsRun> read_merge_input(const fs::path& path, std::vector<Advice>& warnings) {
  if (!fs::is_directory(path)) {
    if (!is_crystfel_stream(path)) return read_unmerged_dataset(path);
    return read_stream_run(path, warnings);
  }
  const Json summary = read_summary(path);
  if (summary.is_null())
    throw InputError(path.string() +
                     " has no summary.json; give the results folder of a series that has ended");
  if (fs::exists(path / file_names::results_name)) return read_series_folder(path, summary);
  if (fs::exists(path / file_names::unmerged_name))
    return read_unmerged_dataset(path / file_names::unmerged_name);
  throw InputError(path.string() +
                   " has neither results.h5 nor unmerged.mtz; give the folders that it was merged from");
}

std::vector<Intensities> one_for_each_sweep(const Intensities& whole) {
  const auto dataset = whole.as<Dataset>();
  std::vector<Dataset> parts;
  for (const Sweep& sweep : dataset.sweeps) parts.push_back({{sweep}, {make_scratch_store()}});
  dataset.observations.for_each_block([&](std::span<const Observation> block) {
    std::vector<std::vector<Observation>> dealt(parts.size());
    for (const Observation& each : block) dealt[each.sweep].emplace_back(each).sweep = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].observations.append(dealt[i]);
  });
  std::vector<Intensities> members;
  for (Dataset& part : parts) {
    const Sweep sweep = part.sweeps.front();
    const std::string name =
        fmt::format("{}, batches {}-{}", whole.name, sweep.first_frame + 1, sweep.first_frame + sweep.frames);
    members.push_back({{.name = name, .data = std::move(part)}});
  }
  return members;
}

/// A file that braggd wrote repeats the data of its folder, but not those of another file there: each crystal
/// form has a stream of its own.
std::vector<Advice> repeated_input_warnings(std::span<const MergeInput> inputs) {
  std::vector<fs::path> paths;
  for (const MergeInput& input : inputs) paths.push_back(fs::canonical(input.path));
  std::vector<Advice> warnings;
  std::set<fs::path> seen;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const fs::path folder = paths[i].parent_path();
    const bool repeats_folder = std::ranges::count(paths, folder) > 0 &&
                                std::ranges::count(result_files(folder), paths[i].filename().string()) > 0;
    if (!seen.insert(paths[i]).second || repeats_folder)
      warnings.push_back(
          {"bad_settings",
           "The data of " + inputs[i].name +
               " are given more than once, which makes the statistics look better than they are."});
  }
  return warnings;
}

}  // namespace

std::vector<Intensities> read_merge_inputs(std::span<const MergeInput> inputs,
                                           std::vector<Advice>& warnings) {
  // Of two sweeps that disagree, neither is known to be the bad one.
  constexpr std::size_t fewest_to_compare = 3;
  std::vector<Intensities> members;
  for (const auto& [path, name] : inputs) {
    const std::vector<MergeMember> of_group = read_group_members(path);
    for (const MergeMember& each : of_group) members.push_back({each});
    if (of_group.empty()) members.push_back({{.name = name, .data = read_merge_input(path, warnings)}});
  }
  std::ranges::move(repeated_input_warnings(inputs), std::back_inserter(warnings));
  if (members.size() == 1 && !fs::is_directory(inputs.front().path) &&
      members.front().as<Dataset>().sweeps.size() >= fewest_to_compare)
    return one_for_each_sweep(members.front());
  return members;
}

}  // namespace braggd
