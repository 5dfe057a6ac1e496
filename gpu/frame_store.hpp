// GPU memory for the compressed frames of rotations, from their first analysis to their integration. It is
// allocated once, because freeing GPU memory stalls every lane.
#pragma once

#include <memory>

#include "gpu/kernels/launch.hpp"
#include "support/range_pool.hpp"

namespace braggd::gpu {

/// All of a worker's lanes share one store.
class FrameStore : public std::enable_shared_from_this<FrameStore> {
 public:
  explicit FrameStore(std::size_t bytes) : memory_(bytes), pool_(bytes) {}

  /// Null if the store is full. Any thread may release the piece, even after the GPU has failed.
  std::shared_ptr<std::uint8_t> take(std::size_t bytes) {
    const std::optional<std::size_t> start = pool_.take(bytes);
    if (!start) return nullptr;
    return {memory_.data() + *start, [store = shared_from_this(), start, bytes](std::uint8_t*) {
              store->pool_.give_back(*start, bytes);
            }};
  }

 private:
  GpuBuffer<std::uint8_t> memory_;
  RangePool pool_;
};

struct KeptFrame final : DeviceCopy {
  const FrameStore* store{};
  std::shared_ptr<std::uint8_t> piece;  // it holds the whole batch that the frame came in
  DecodeWork work;                      // for this frame alone, as image 0
};

}  // namespace braggd::gpu
