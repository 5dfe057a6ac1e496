// Corrected, unmerged intensities: what scaling and merging start from, whoever integrated them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <mutex>
#include "model/geometry.hpp"
#include "model/interface.hpp"
#include "model/lattice.hpp"

namespace braggd {

/// A run of frames of one crystal, indexed one way.
struct Sweep {
  Mat3 a_matrix;  // primitive a*, b*, c* at rotation angle 0
  Geometry geometry;
  Goniometer goniometer;
  std::int64_t first_frame{}, frames{};
  float mosaicity_rad{};
  bool oriented = true;  // false if only the cell is known, and so no ray's direction

  /// Which of its frames, counted from its first, is nearest to a frame position.
  [[nodiscard]] std::int64_t place_of(float frame) const {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::floor(frame)) - first_frame, 0,
                                    frames - 1);
  }
};

struct Measurement {
  Miller index;
  int sweep{};
  float frame{};  // its centre; 3.5 is the middle of frame 3
  float intensity{}, sigma{};
  PixelPosition centre;
  float recorded = 1;    // the share that was measured; the intensity is the whole reflection's
  float correction = 1;  // what its counts were multiplied by
  float scale = 1;       // what scaling multiplied it by
  float one_count{};  // the intensity that a count stands for; 0 if its sigma is not from counting alone
};

/// Room for any number of measurements. One thread may write while others read what is already there.
class MeasurementStore : public Interface {
 public:
  virtual void write(std::int64_t place, std::span<const Measurement> measurements) = 0;
  [[nodiscard]] virtual std::vector<Measurement> read(std::int64_t place, std::int64_t count) const = 0;
};

using MakeStore = std::function<std::shared_ptr<MeasurementStore>()>;

class MemoryStore final : public MeasurementStore {
 public:
  void write(std::int64_t place, std::span<const Measurement> measurements) override {
    const std::scoped_lock lock(mutex_);
    all_.resize(std::max(all_.size(), place + measurements.size()));
    std::ranges::copy(measurements, all_.begin() + place);
  }

  [[nodiscard]] std::vector<Measurement> read(std::int64_t place, std::int64_t count) const override {
    const std::scoped_lock lock(mutex_);
    return {all_.begin() + place, all_.begin() + place + count};
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Measurement> all_;
};

inline std::shared_ptr<MeasurementStore> make_memory_store() { return std::make_shared<MemoryStore>(); }

/// The first `count` measurements of a store.
struct StoredMeasurements {
  std::shared_ptr<MeasurementStore> store;
  std::int64_t count{};

  void append(std::span<const Measurement> measurements) {
    store->write(count, measurements);
    count += std::ssize(measurements);
  }

  /// Calls `visit(std::vector<Measurement>)` for those from `first` on, in order.
  template <class Visit>
  void for_each_block(Visit visit, std::int64_t first = 0) const {
    constexpr std::int64_t block = 1 << 16;
    for (; first < count; first += block) visit(store->read(first, std::min(block, count - first)));
  }
};

/// One series, or one file.
struct Dataset {
  std::vector<Sweep> sweeps;
  StoredMeasurements measurements;
};

}  // namespace braggd
