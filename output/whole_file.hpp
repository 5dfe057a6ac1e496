// Writes a file under a temporary name and then renames it, so that a reader never sees it incomplete.
#pragma once

#include <filesystem>
#include <fstream>
#include <system_error>

namespace braggd {

/// The name of a file while it is being written.
inline std::filesystem::path partial_path(std::filesystem::path path) { return path += ".partial"; }

/// Throws if the file cannot be opened. The returned stream throws on any later failure.
inline std::ofstream open_for_writing(const std::filesystem::path& path) {
  std::ofstream file(path);
  if (!file) throw std::system_error(errno, std::generic_category(), path.string());
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

/// Calls `fill(std::ofstream&)`. The file appears under its name only when it is whole.
template <class Fill>
void write_whole(const std::filesystem::path& path, Fill fill) try {
  std::ofstream file = open_for_writing(partial_path(path));
  fill(file);
  file.close();
  std::filesystem::rename(partial_path(path), path);
} catch (const std::ios::failure&) {
  throw std::system_error(errno, std::generic_category(), path.string());
}

inline void write_text(const std::string& text, const std::filesystem::path& path) {
  write_whole(path, [&](std::ofstream& file) { file << text; });
}

}  // namespace braggd
