#include <mutex>

#include "gpu/kernels/launch.hpp"
#include "gpu/worker.hpp"

namespace braggd::gpu {
namespace {

class CardRenderer final : public Renderer {
 public:
  explicit CardRenderer(int card) : stream_(card) {}

  std::vector<Amplitude> sum_atoms(std::span<const Atom> atoms,
                                   std::span<const LatticePoint> points) override {
    stream_.select_card();
    CardBuffer<Atom> card_atoms;
    CardBuffer<LatticePoint> card_points;
    const CardBuffer<Amplitude> card_sums(points.size());
    launch_atom_sum({stream_.upload(atoms, card_atoms), atoms.size()},
                    {stream_.upload(points, card_points), points.size()}, card_sums.data(), stream_);
    std::vector<Amplitude> sums(points.size());
    stream_.copy(card_sums.data(), sums.size(), sums.data());
    stream_.wait();
    return sums;
  }

  std::vector<std::uint8_t> render(const Scene& scene, std::span<const PaintedSpot> spots) override {
    std::vector<std::uint8_t> image(scene.format.bytes());
    const std::scoped_lock lock(mutex_);
    stream_.select_card();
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
  std::mutex mutex_;
  Stream stream_;
  CardBuffer<PaintedSpot> spots_{1 << 16};
  CardBuffer<SpotCounts> spot_counts_;
  CardBuffer<std::uint8_t> pixels_;
};

}  // namespace

std::unique_ptr<Renderer> make_renderer(int card) { return std::make_unique<CardRenderer>(card); }

}  // namespace braggd::gpu
