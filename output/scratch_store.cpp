#include "output/scratch_store.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <filesystem>

#include "output/write_queue.hpp"

namespace braggd {
namespace {

/// The file is unlinked as soon as it is open, so its space is freed however the process ends. One thread
/// writes, and any number may read what it has written.
class ScratchFile {
 public:
  ScratchFile() = default;
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void write(std::int64_t offset, std::span<const std::byte> bytes) {
    if (descriptor_ < 0) open();
    transfer(pwrite, offset, bytes);
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const { transfer(pread, offset, bytes); }

 private:
  void open() {
    std::string path = std::filesystem::temp_directory_path() / "braggd-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), path);
    std::filesystem::remove(path);
  }

  /// A call that moves only some of the bytes gives no reason. The next call does.
  template <class Call, class Bytes>
  void transfer(Call call, std::int64_t offset, Bytes bytes) const {
    while (!bytes.empty()) {
      const ssize_t moved = call(descriptor_, bytes.data(), bytes.size(), offset);
      if (moved <= 0) throw std::system_error(moved < 0 ? errno : EIO, std::generic_category());
      offset += moved;
      bytes = bytes.subspan(moved);
    }
  }

  int descriptor_ = -1;
};

/// Writes run on another thread, so that a slow disk does not hold up a lane until the queue is full. A
/// failed write makes a later call throw.
class ScratchStore final : public Store {
 public:
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    queue_.post(std::ssize(bytes), [file = file_, offset, copy = std::vector(bytes.begin(), bytes.end())] {
      file->write(offset, copy);
    });
    check();
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    if (bytes.empty()) return;
    queue_.wait();
    check();
    file_->read(offset, bytes);
  }

 private:
  void check() const {
    if (const std::string why = queue_.failure(); !why.empty())
      throw std::system_error(EIO, std::generic_category(), "a scratch file in TMPDIR (" + why + ")");
  }

  static constexpr std::int64_t max_queued_bytes = 64 << 20;  // absorbs a brief pause of the disk
  static constexpr Seconds stall_timeout{15};  // far longer than a working local disk takes to answer

  std::shared_ptr<ScratchFile> file_ = std::make_shared<ScratchFile>();
  WriteQueue queue_{{.queue_bytes = max_queued_bytes, .stall = stall_timeout}};
};

}  // namespace

std::shared_ptr<Store> make_scratch_store() { return std::make_shared<ScratchStore>(); }

}  // namespace braggd
