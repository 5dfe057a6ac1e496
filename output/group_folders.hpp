// Groups in the output folder: groups/NAME has the current merge, and members/ in it each series'
// intensities.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "model/results/group_archive.hpp"

namespace braggd {

std::filesystem::path group_folder(const std::filesystem::path& output, const std::string& group);

/// A call fails once the disk has made no progress for `stall`.
std::shared_ptr<GroupArchive> make_group_archive(const std::filesystem::path& output, Seconds stall);

/// The members that a group's folder has; none if it is no such folder. One that cannot be read is left out.
std::vector<MergeMember> read_group_members(const std::filesystem::path& folder);

/// Copies a series' merged files to its group's folder, unless that has a later series' merge already.
void publish_to_group(const std::filesystem::path& series_folder, const std::filesystem::path& folder);

}  // namespace braggd
