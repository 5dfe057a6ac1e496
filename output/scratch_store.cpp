#include "output/scratch_store.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace braggd {
namespace {

class ScratchStore final : public Store {
 public:
  ScratchStore() {
    std::string path = std::filesystem::temp_directory_path() / "braggd-XXXXXX";
    const int descriptor = mkstemp(path.data());
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), path);
    file_.open(path, std::ios::in | std::ios::out);
    close(descriptor);
    std::filesystem::remove(path);
  }

  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    file_.seekp(offset).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
    check();
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    const std::scoped_lock lock(mutex_);
    file_.seekg(offset).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    check();
  }

 private:
  void check() const {
    if (!file_) throw std::system_error(errno, std::generic_category(), "a scratch file in TMPDIR");
  }

  mutable std::mutex mutex_;
  mutable std::fstream file_;
};

}  // namespace

std::shared_ptr<Store> make_scratch_store() { return std::make_shared<ScratchStore>(); }

}  // namespace braggd
