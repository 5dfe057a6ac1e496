// The files of one series. Every call throws if the disk does not take them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "model/series.hpp"

namespace braggd {

/// Makes a new folder inside `root`: the one that the settings name, or else one named after the series.
/// A name that would leave `root` is not used, and one that is taken gets a number.
std::filesystem::path make_series_folder(const std::filesystem::path& root, const SeriesInfo& series);

class SeriesFiles {
 public:
  SeriesFiles(std::filesystem::path folder, std::int64_t first_frame);

  /// Lines may come in any order, and are written in frame order.
  void add_frame(std::int64_t frame, std::string line);
  void flush() { frames_.flush(); }

  /// summary.json appears under its name only when it is whole, and after frames.jsonl is.
  void finish(const std::string& summary);

 private:
  std::filesystem::path folder_;
  std::ofstream frames_;
  std::int64_t next_frame_;
  std::map<std::int64_t, std::string> early_lines_;
};

}  // namespace braggd
