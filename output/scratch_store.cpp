#include "output/scratch_store.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace braggd {
namespace {

class ScratchStore final : public MeasurementStore {
 public:
  ScratchStore() {
    std::string path = std::filesystem::temp_directory_path() / "braggd-XXXXXX";
    const int descriptor = mkstemp(path.data());
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), path);
    file_.open(path, std::ios::in | std::ios::out);
    close(descriptor);
    std::filesystem::remove(path);
  }

  void write(std::int64_t place, std::span<const Measurement> measurements) override {
    const std::scoped_lock lock(mutex_);
    file_.seekp(place * row_bytes)
        .write(reinterpret_cast<const char*>(measurements.data()), std::ssize(measurements) * row_bytes)
        .flush();
    check();
  }

  [[nodiscard]] std::vector<Measurement> read(std::int64_t place, std::int64_t count) const override {
    std::vector<Measurement> measurements(count);
    const std::scoped_lock lock(mutex_);
    file_.seekg(place * row_bytes).read(reinterpret_cast<char*>(measurements.data()), count * row_bytes);
    check();
    return measurements;
  }

 private:
  static constexpr std::int64_t row_bytes = sizeof(Measurement);

  void check() const {
    if (!file_) throw std::system_error(errno, std::generic_category(), "a scratch file in TMPDIR");
  }

  mutable std::mutex mutex_;
  mutable std::fstream file_;
};

}  // namespace

std::shared_ptr<MeasurementStore> make_scratch_store() { return std::make_shared<ScratchStore>(); }

}  // namespace braggd
