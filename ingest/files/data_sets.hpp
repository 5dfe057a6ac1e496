// Finds the data sets in folders: NXmx master files, and runs of CBF files.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace braggd {

struct FoundDataSet {
  std::string name;  // a relative path that no other has
  std::vector<std::filesystem::path> files;
};

/// Sorted by name. The folder `skipped` is not searched. With `plain_stacks`, every HDF5 file is a data set.
/// Throws InputError if a path does not exist.
std::vector<FoundDataSet> find_data_sets(std::span<const std::filesystem::path> paths,
                                         const std::filesystem::path& skipped, bool plain_stacks);

/// A master file's name without its ending; the name of its folder if nothing is left.
std::string name_of_master(const std::filesystem::path& master);

}  // namespace braggd
