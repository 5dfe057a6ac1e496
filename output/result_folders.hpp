// Where a series' or a group's files go, and which files are results.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/results/series.hpp"
#include "support/json.hpp"

namespace braggd {

/// Whether the name is a relative path that stays inside its parent folder, has no control characters, and is
/// not among the groups' folders.
bool is_safe_folder_name(const std::string& name);
constexpr const char* unsafe_folder_problem = "folder: expected a plain name inside the output folder";

/// Whether the path is `root` or is inside it, once every link is followed.
bool lies_under(const std::filesystem::path& path, const std::filesystem::path& root);

/// Makes a new folder inside `root`: the one that the settings name, or else one named after the series.
/// A name that would leave `root`, even by a link, is not used, and one that is taken gets a number.
std::filesystem::path make_series_folder(const std::filesystem::path& root, const SeriesInfo& series);

/// Any name as the name of one folder. Characters that could mean something else are written as in a URL.
std::string as_folder_name(const std::string& name);

/// A folder's summary.json; null if it is absent or damaged.
Json read_summary(const std::filesystem::path& folder);

/// The names of the results that a folder has, in alphabetical order. Links are not results.
std::vector<std::string> result_files(const std::filesystem::path& folder);

/// Makes the folder if necessary, and removes an earlier run's results, which could be mistaken for this
/// run's.
void clear_results(const std::filesystem::path& folder);

/// Removes the files that were never completed.
void clear_partial_results(const std::filesystem::path& folder);

}  // namespace braggd
