// A file that is open for reading at any offset, from any thread.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>
#include <system_error>

#include "support/store.hpp"

namespace braggd {

class OpenFile final : public Store {
 public:
  /// A link is refused, since it could lead anywhere. Opening a pipe does not wait. Throws std::system_error.
  explicit OpenFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), path.filename().string());
  }
  /// Shares the file that another part of the program has open, and keeps it open. Throws std::system_error.
  explicit OpenFile(int descriptor) : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {
    if (descriptor_ < 0)
      throw std::system_error(errno, std::generic_category(), "a file could not be shared");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() override { close(descriptor_); }

  [[nodiscard]] std::int64_t size() const {
    return std::max<std::int64_t>(lseek(descriptor_, 0, SEEK_END), 0);
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    if (pread(descriptor_, bytes.data(), bytes.size(), offset) != std::ssize(bytes))
      throw std::system_error(std::make_error_code(std::errc::io_error), "a file could not be read");
  }
  /// Has the system start to fetch these bytes from the disk.
  void announce_read(std::int64_t offset, std::int64_t bytes) const {
    posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
  }
  void write(std::int64_t /*offset*/, std::span<const std::byte> /*bytes*/) override {
    throw std::system_error(std::make_error_code(std::errc::read_only_file_system));
  }

 private:
  int descriptor_;
};

}  // namespace braggd
