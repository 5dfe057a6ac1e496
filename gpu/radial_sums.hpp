// Sums the background of a batch's images in shells of 1/d, on the GPU.
#pragma once

#include "gpu/kernels/launch.hpp"
#include "model/results/snapshot.hpp"

namespace braggd::gpu {

class GpuRadialSums {
 public:
  explicit GpuRadialSums(const Stream& stream) : stream_(stream) {}

  /// Queues the sums, after the kernels that find the batch's spots.
  void queue(const Batch& batch, std::span<const Frame> frames, const Snapshot& snapshot) {
    shells_ = snapshot.wants_profiles() ? snapshot.radial_shells.count : 0;
    if (shells_ == 0) return;
    std::vector<RadialPanel> panels;
    for (const Frame& frame : frames)
      std::ranges::copy(radial_panels(snapshot.geometry_for(frame), snapshot.radial_shells),
                        std::back_inserter(panels));
    const std::size_t count = frames.size() * shells_;
    host_panels_.reserve(panels.size());
    sums_.reserve(count);
    host_sums_.reserve(count);
    std::ranges::copy(panels, host_panels_.data());
    stream_.clear(sums_.data(), count);
    launch_radial_sums(batch, std::span(panels).first(panels.size() / frames.size()),
                       stream_.upload<RadialPanel>({host_panels_.data(), panels.size()}, panels_),
                       sums_.data(), stream_);
    stream_.copy(sums_.data(), count, host_sums_.data());
  }

  /// The stream must have finished. Empty if no profile is wanted.
  [[nodiscard]] std::vector<RadialSum> of(int image) const {
    return {host_sums_.data() + image * shells_, host_sums_.data() + (image + 1) * shells_};
  }

 private:
  static constexpr std::size_t usual_images = 4;  // the buffers grow if needed

  const Stream& stream_;
  int shells_{};
  PinnedBuffer<RadialPanel> host_panels_{usual_images * most_panels};
  GpuBuffer<RadialPanel> panels_{usual_images * most_panels};
  GpuBuffer<RadialSum> sums_{usual_images * most_radial_shells};
  PinnedBuffer<RadialSum> host_sums_{usual_images * most_radial_shells};
};

}  // namespace braggd::gpu
