#include "ingest/files/data_sets.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/crc.hpp>
#include <map>
#include <regex>
#include <utility>

#include "ingest/files/open_series.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

std::string without_master(const fs::path& file) {
  static const std::regex ending(R"([_.-]?master$)");
  return std::regex_replace(file.stem().string(), ending, "");
}

class DataSetSearch {
 public:
  DataSetSearch(const fs::path& skipped, bool plain_stacks)
      : above_{fs::weakly_canonical(skipped)}, plain_stacks_(plain_stacks) {}

  /// Links to folders are followed, unless they lead to a folder that is being searched.
  void search(const fs::path& folder, const fs::path& name, bool is_given = false) {
    const fs::path real = fs::canonical(folder);
    if (!is_given && std::ranges::count(above_, real) > 0) return;
    above_.push_back(real);
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const std::string own = entry.path().filename();
      std::error_code broken_link;
      if (own.starts_with('.')) continue;
      if (entry.is_directory(broken_link)) {
        search(entry, name / own);
      } else if (is_master(entry)) {
        add(entry, name);
      } else {
        add_if_cbf(entry, name);
      }
    }
    if (error) spdlog::warn("{} is not searched: {}", folder.string(), error.message());
    above_.pop_back();
  }

  void add(const fs::path& master, const fs::path& folder_name) {
    const std::string stem = without_master(master);
    found_[{stem.empty() ? folder_name : folder_name / stem, master}] = {master};
  }

  /// Files whose names differ only in their last number are one series.
  bool add_if_cbf(const fs::path& file, const fs::path& folder_name) {
    static const std::regex numbered(R"((.*?)[_.-]?(\d*)\.cbf(\.gz|\.bz2)?)", std::regex::icase);
    const std::string name = file.filename();
    std::smatch parts;
    if (!std::regex_match(name, parts, numbered)) return false;
    found_[{parts.length(1) == 0 ? folder_name : folder_name / parts.str(1),
            file.parent_path() / parts.str(1)}]
        .push_back(file);
    return true;
  }

  std::vector<FoundDataSet> finish() && {
    std::map<std::string, int> uses;
    for (const auto& [key, files] : found_) ++uses[key.first];
    std::vector<FoundDataSet> sets;
    for (auto& [key, files] : found_) {
      const std::string source = key.second;
      boost::crc_32_type checksum;
      checksum.process_bytes(source.data(), source.size());
      // Numbers with more digits come later, whether or not they are padded.
      std::ranges::sort(files, {},
                        [](const fs::path& file) { return std::pair(file.native().rfind('.'), file); });
      sets.push_back(
          {uses[key.first] > 1 ? fmt::format("{}-{:08x}", key.first, checksum.checksum()) : key.first,
           std::move(files)});
    }
    return sets;
  }

 private:
  /// A file whose name says that it is a master counts even if it is damaged, so that it is reported.
  [[nodiscard]] bool is_master(const fs::path& file) const {
    static const std::regex other_kinds(R"(.*(data_\d+|_\d{6}|_meta)|results)");
    const std::string stem = file.stem(), extension = file.extension();
    if (extension != ".h5" && extension != ".hdf5" && extension != ".nxs" && extension != ".cxi")
      return false;
    if (plain_stacks_) return stem != "results";
    if (std::regex_match(stem, other_kinds)) return false;
    // Some beamlines write the same description under both names.
    if (extension == ".nxs") return !fs::exists(file.parent_path() / (stem + "_master.h5"));
    return boost::contains(stem, "master") || describes_an_instrument(file);
  }

  std::vector<fs::path> above_;
  bool plain_stacks_;
  std::map<std::pair<std::string, fs::path>, std::vector<fs::path>> found_;  // by name and source
};

/// The last part of a folder's path, however the path was typed.
fs::path name_of_folder(const fs::path& folder) {
  const fs::path name = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  return name.empty() ? "root" : name;
}

}  // namespace

std::vector<FoundDataSet> find_data_sets(std::span<const fs::path> paths, const fs::path& skipped,
                                         bool plain_stacks) {
  DataSetSearch search(skipped, plain_stacks);
  for (const fs::path& typed : paths) {
    const fs::path path = fs::absolute(typed).lexically_normal();
    if (!fs::exists(path))
      throw InputError(typed.string() + ": there is no such file or folder; check the path");
    if (fs::is_directory(path)) {
      search.search(path, name_of_folder(path), /*is_given=*/true);
    } else if (!search.add_if_cbf(path, name_of_folder(path.parent_path()))) {
      search.add(path, name_of_folder(path.parent_path()));
    }
  }
  return std::move(search).finish();
}

std::string name_of_master(const fs::path& master) {
  const std::string stem = without_master(master);
  return stem.empty() ? name_of_folder(fs::absolute(master).parent_path()).string() : stem;
}

}  // namespace braggd
