// The GPU's implementation of the simulator's structure factor sums and image rendering.
#include <mutex>

#include "gpu/kernels/launch.hpp"
#include "gpu/worker.hpp"

namespace braggd::gpu {
namespace {

class GpuRenderer final : public Renderer {
 public:
  explicit GpuRenderer(int gpu_id) : stream_(gpu_id) {}

  std::vector<Amplitude> sum_atoms(std::span<const Atom> atoms,
                                   std::span<const LatticePoint> points) override {
    stream_.select_gpu();
    GpuBuffer<Atom> gpu_atoms;
    GpuBuffer<LatticePoint> gpu_points;
    const GpuBuffer<Amplitude> gpu_sums(points.size());
    launch_atom_sum({stream_.upload(atoms, gpu_atoms), atoms.size()},
                    {stream_.upload(points, gpu_points), points.size()}, gpu_sums.data(), stream_);
    std::vector<Amplitude> sums(points.size());
    stream_.copy(gpu_sums.data(), sums.size(), sums.data());
    stream_.wait();
    return sums;
  }

  std::vector<std::uint8_t> render(const Scene& scene, std::span<const PaintedSpot> spots) override {
    std::vector<std::uint8_t> image(scene.format.bytes());
    const std::scoped_lock lock(mutex_);
    stream_.select_gpu();
    spot_counts_.reserve(scene.format.size.pixels());
    pixels_.reserve(image.size());
    stream_.clear(spot_counts_.data(), scene.format.size.pixels());
    launch_render(scene, {stream_.upload(spots, spots_), spots.size()}, spot_counts_.data(), pixels_.data(),
                  stream_);
    stream_.copy(pixels_.data(), image.size(), image.data());
    stream_.wait();
    return image;
  }

 private:
  static constexpr std::size_t usual_spots = 1 << 16;  // on one frame; the buffer grows if needed

  std::mutex mutex_;
  Stream stream_;
  GpuBuffer<PaintedSpot> spots_{usual_spots};
  GpuBuffer<SpotCounts> spot_counts_;
  GpuBuffer<std::uint8_t> pixels_;
};

}  // namespace

std::unique_ptr<Renderer> make_renderer(int gpu_id) { return std::make_unique<GpuRenderer>(gpu_id); }

}  // namespace braggd::gpu
