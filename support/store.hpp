// Storage for any number of plain records, in memory or on disk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "support/interface.hpp"

namespace braggd {

/// One thread may write while others read what is already there.
class Store : public Interface {
 public:
  virtual void write(std::int64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::int64_t offset, std::span<std::byte> bytes) const = 0;
};

using MakeStore = std::function<std::shared_ptr<Store>()>;

class MemoryStore final : public Store {
 public:
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    all_.resize(std::max(all_.size(), offset + bytes.size()));
    std::ranges::copy(bytes, all_.begin() + offset);
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    const std::scoped_lock lock(mutex_);
    std::copy_n(all_.begin() + offset, bytes.size(), bytes.begin());
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::byte> all_;
};

inline std::shared_ptr<Store> make_memory_store() { return std::make_shared<MemoryStore>(); }

/// The first `count` records of a store. A copy keeps its own `count`, so it does not see records added
/// later.
template <class Record>
struct Stored {
  static_assert(std::is_trivially_copyable_v<Record>);

  std::shared_ptr<Store> store;
  std::int64_t count{};

  void write(std::int64_t first, std::span<const Record> records) const {
    store->write(first * std::int64_t{sizeof(Record)}, std::as_bytes(records));
  }

  [[nodiscard]] std::vector<Record> read(std::int64_t first, std::int64_t wanted) const {
    std::vector<Record> records(wanted);
    store->read(first * std::int64_t{sizeof(Record)}, std::as_writable_bytes(std::span(records)));
    return records;
  }

  void append(std::span<const Record> records) {
    write(count, records);
    count += std::ssize(records);
  }

  /// Calls `visit(std::vector<Record>)` for the records from number `first` on, in order, `block` at a time.
  template <class Visit>
  void for_each_block(Visit visit, std::int64_t first = 0, std::int64_t block = 1 << 16) const {
    for (; first < count; first += block) visit(read(first, std::min(block, count - first)));
  }
};

}  // namespace braggd
