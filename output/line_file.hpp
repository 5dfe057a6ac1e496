// Writes a text file that only ever holds complete lines, such as frames.jsonl.
#pragma once

#include <utility>

#include "output/whole_file.hpp"

namespace braggd {

/// A file that grows by whole lines, so that it can be read at any moment, and after a crash or a full disk.
class LineFile {
 public:
  explicit LineFile(std::filesystem::path path) : path_(std::move(path)), file_(open_for_writing(path_)) {}

  void add(const std::string& line) {
    constexpr std::size_t bytes_per_write = 1 << 16;  // many lines for each system call
    pending_.append(line).push_back('\n');
    if (pending_.size() >= bytes_per_write) flush();
  }

  void flush() {
    const std::string lines = std::exchange(pending_, "");
    if (lines.empty()) return;
    try {
      file_.write(lines.data(), std::ssize(lines)).flush();
    } catch (const std::ios::failure&) {
      const int why = errno;
      file_ = std::ofstream();
      std::filesystem::resize_file(path_, whole_bytes_);
      throw std::system_error(why, std::generic_category(), path_.string());
    }
    whole_bytes_ += lines.size();
  }

  void close() {
    flush();
    file_.close();
  }

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  std::string pending_;
  std::uintmax_t whole_bytes_{};
};

}  // namespace braggd
