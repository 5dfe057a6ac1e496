#include "crystal/indexing/ring_centre.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

namespace braggd {
namespace {

constexpr int coarsest_across = 32;  // patches; the whole detector is searched at this scale
constexpr int background_across = 256;

/// Poisson's log likelihood, but for a constant, if the counts are spread evenly over the patch.
double uniform_likelihood(const CountMap::Patch& patch) {
  return patch.counts > 0 ? patch.counts * std::log(patch.counts / patch.area) : 0;
}

/// The same, if the counts depend only on the distance from `centre`. A
/// patch is shared between the two nearest rings, so that the result changes smoothly with the centre.
double ring_likelihood(std::span<const CountMap::Patch> patches, PixelPosition centre, float ring_px) {
  std::vector<CountMap::Patch> rings;
  for (const CountMap::Patch& patch : patches) {
    const float radius =
        std::sqrt(square(patch.middle.x - centre.x) + square(patch.middle.y - centre.y)) / ring_px;
    const auto inner = static_cast<std::size_t>(radius);
    if (rings.size() < inner + 2) rings.resize(inner + 2);
    const double outer_share = radius - static_cast<float>(inner);
    rings[inner].counts += (1 - outer_share) * patch.counts;
    rings[inner].area += (1 - outer_share) * patch.area;
    rings[inner + 1].counts += outer_share * patch.counts;
    rings[inner + 1].area += outer_share * patch.area;
  }
  double sum = 0;
  for (const CountMap::Patch& ring : rings) sum += uniform_likelihood(ring);
  return sum;
}

/// The likeliest centre on a square grid that reaches `reach` steps from `around` each way.
PixelPosition likeliest_ring_centre(std::span<const CountMap::Patch> patches, float ring_px,
                                    PixelPosition around, float step_px, int reach) {
  PixelPosition best = around;
  double highest = -std::numeric_limits<double>::infinity();
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x) {
      const PixelPosition centre{around.x + static_cast<float>(x) * step_px,
                                 around.y + static_cast<float>(y) * step_px};
      const double likelihood = ring_likelihood(patches, centre, ring_px);
      if (likelihood <= highest) continue;
      highest = likelihood;
      best = centre;
    }
  }
  return best;
}

}  // namespace

CountMap::CountMap(const Detector& detector, int across)
    : across_(across),
      patch_px_(static_cast<float>(std::max(detector.width, detector.height)) / static_cast<float>(across)),
      size_px_{static_cast<float>(detector.width), static_cast<float>(detector.height)},
      patches_(square(across)) {}

void CountMap::add(PixelPosition at, double counts, double area) {
  if (!(at.x >= 0 && at.y >= 0 && at.x < size_px_.x && at.y < size_px_.y)) return;
  const auto place = [&](float px) { return std::min(static_cast<int>(px / patch_px_), across_ - 1); };
  Patch& patch = patches_[place(at.y) * across_ + place(at.x)];
  patch.middle = {patch.middle.x + static_cast<float>(area) * at.x,
                  patch.middle.y + static_cast<float>(area) * at.y};
  patch.counts += counts;
  patch.area += area;
}

std::vector<CountMap::Patch> CountMap::merged(int factor) const {
  const int across = divide_up(across_, factor);
  std::vector<Patch> sums(square(across));
  for (int i = 0; i < std::ssize(patches_); ++i) {
    Patch& sum = sums[i / across_ / factor * across + i % across_ / factor];
    const Patch& patch = patches_[i];
    sum = {{sum.middle.x + patch.middle.x, sum.middle.y + patch.middle.y},
           sum.counts + patch.counts,
           sum.area + patch.area};
  }
  std::erase_if(sums, [](const Patch& each) { return each.area <= 0; });
  for (Patch& sum : sums)
    sum.middle = {sum.middle.x / static_cast<float>(sum.area), sum.middle.y / static_cast<float>(sum.area)};
  return sums;
}

std::optional<PixelPosition> CountMap::ring_centre(float finest_ring) const {
  constexpr int local_reach = 2;  // steps: as far as one step of the scale before
  if (std::ranges::none_of(patches_, [](const Patch& each) { return each.counts > 0; })) return std::nullopt;
  const float finest_px = finest_ring * patch_px_ * static_cast<float>(across_);
  PixelPosition centre{size_px_.x / 2, size_px_.y / 2};
  int reach = coarsest_across / 2;
  for (int factor = across_ / coarsest_across; factor > 0; factor /= 2) {
    const std::vector<Patch> patches = merged(factor);
    const float step_px = patch_px_ * static_cast<float>(factor);
    const float ring_px = std::max(step_px, finest_px);
    centre = likeliest_ring_centre(patches, ring_px, centre, step_px, std::exchange(reach, local_reach));
    if (factor == 1) centre = likeliest_ring_centre(patches, ring_px, centre, step_px / 3, local_reach);
  }
  return centre;
}

double CountMap::share_of_rings(PixelPosition centre) const {
  constexpr int judged_across = 2 * coarsest_across;  // large patches, whose contrast stands out from noise
  const int factor = across_ / judged_across;
  const std::vector<Patch> patches = merged(factor);
  Patch whole;
  double of_patches = 0;
  for (const Patch& patch : patches) {
    whole = {.counts = whole.counts + patch.counts, .area = whole.area + patch.area};
    of_patches += uniform_likelihood(patch);
  }
  // Each patch's own mean gains a half from noise alone.
  const double noise = static_cast<double>(patches.size()) / 2;
  const double contrast = of_patches - uniform_likelihood(whole) - noise;
  const double of_rings = ring_likelihood(patches, centre, patch_px_ * static_cast<float>(factor));
  return (of_rings - uniform_likelihood(whole)) / std::max(contrast, noise / 4);
}

CountMap empty_background(const Detector& detector) { return {detector, background_across}; }

std::optional<PixelPosition> centre_of_background(const CountMap& background) {
  // On a flat background the spots' tails are the only contrast, and a lune would pass for a ring.
  constexpr double least_share = 0.5;
  const std::optional<PixelPosition> centre = background.ring_centre(1.0F / background_across);
  return centre && background.share_of_rings(*centre) > least_share ? centre : std::nullopt;
}

std::optional<PixelPosition> centre_of_spots(const Detector& detector, std::span<const SpotCentroid> spots) {
  constexpr int across = 2 * coarsest_across;
  constexpr float finest_ring = 0.05F;  // narrower rings would fit the lunes, and the noise of a few spots
  CountMap map(detector, across);
  const float patch_px = static_cast<float>(std::max(detector.width, detector.height)) / across;
  for (int i = 0; i < square(across); ++i) {
    const auto [row, column] = std::div(i, across);
    map.add({(static_cast<float>(column) + 0.5F) * patch_px, (static_cast<float>(row) + 0.5F) * patch_px}, 0,
            1);
  }
  for (const SpotCentroid& spot : spots) map.add(spot.centre, 1, 0);
  return map.ring_centre(finest_ring);
}

}  // namespace braggd
