// One member's intensities in an HDF5 file, to the last bit. docs/groups.md describes the format.
#pragma once

#include <filesystem>

#include "model/results/group_archive.hpp"

namespace braggd {

/// Both throw H5::Exception, or std::runtime_error.
void write_member_file(const MergeMember& member, const std::filesystem::path& path);
MergeMember read_member_file(const std::filesystem::path& path, const MakeStore& make_store);

}  // namespace braggd
