#include "output/scratch_store.hpp"

#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "output/write_queue.hpp"

namespace braggd {
namespace {

/// The file is unlinked as soon as it is open, so its space is freed however the process ends.
class ScratchFile {
 public:
  void write(std::int64_t offset, std::span<const std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    if (!file_.is_open()) open();
    file_.seekp(offset).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
    check();
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    file_.seekg(offset).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    check();
  }

 private:
  void open() {
    std::string path = std::filesystem::temp_directory_path() / "braggd-XXXXXX";
    const int descriptor = mkstemp(path.data());
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), path);
    file_.open(path, std::ios::in | std::ios::out);
    close(descriptor);
    std::filesystem::remove(path);
  }

  void check() const {
    if (!file_) throw std::system_error(errno, std::generic_category());
  }

  std::mutex mutex_;
  std::fstream file_;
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
