#include "crystal/rotation/join_spots.hpp"

#include <algorithm>

namespace braggd {
namespace {

/// Centroids this close on consecutive frames are one reflection. A larger distance would join neighbours.
constexpr float same_place_px = 2;

/// The sums over one reflection's spots on consecutive frames.
struct Track {
  double x{}, y{}, frame{}, intensity{};  // the first three are sums, weighted by intensity

  void add(const SpotCentroid& spot) {
    x += spot.intensity * spot.centre.x;
    y += spot.intensity * spot.centre.y;
    frame += spot.intensity * spot.frame;
    intensity += spot.intensity;
  }

  [[nodiscard]] SpotCentroid place() const {
    return {{static_cast<float>(x / intensity), static_cast<float>(y / intensity)},
            frame / intensity,
            static_cast<float>(intensity)};
  }
};

/// The position in `spots` of a spot within `same_place_px` of `at`; -1 if there is none. Spots are sorted by
/// y, so `first`, the first that is not too far above, moves only forwards from one call to the next.
std::ptrdiff_t spot_at(const FrameSpots& spots, PixelPosition at, std::ptrdiff_t& first) {
  while (first < std::ssize(spots) && spots[first].centre.y < at.y - same_place_px) ++first;
  for (auto spot = spots.begin() + first; spot != spots.end() && spot->centre.y < at.y + same_place_px;
       ++spot) {
    if (are_within(spot->centre, at, same_place_px)) return spot - spots.begin();
  }
  return -1;
}

bool are_consecutive(const FrameSpots& earlier, const FrameSpots& later, const Goniometer& goniometer) {
  constexpr double most_steps_apart = 1.5;  // midway between consecutive frames (1) and a gap (2)
  if (earlier.empty() || later.empty()) return false;
  const double apart =
      goniometer.angle_rad(later.front().frame) - goniometer.angle_rad(earlier.front().frame);
  return std::fabs(apart) <= most_steps_apart * std::fabs(goniometer.step_rad);
}

}  // namespace

std::vector<SpotCentroid> join_spots(std::span<const FrameSpots> frames, const Goniometer& goniometer) {
  std::vector<Track> tracks;
  std::vector<std::size_t> earlier_tracks;  // the track of each spot on the previous frame
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const bool follows = i > 0 && are_consecutive(frames[i - 1], frames[i], goniometer);
    std::vector<std::size_t> these_tracks;
    for (std::ptrdiff_t first = 0; const SpotCentroid& spot : frames[i]) {
      const std::ptrdiff_t earlier = follows ? spot_at(frames[i - 1], spot.centre, first) : -1;
      if (earlier < 0) tracks.emplace_back();
      these_tracks.push_back(earlier < 0 ? tracks.size() - 1 : earlier_tracks[earlier]);
      tracks[these_tracks.back()].add(spot);
    }
    earlier_tracks = std::move(these_tracks);
  }
  std::vector<SpotCentroid> joined(tracks.size());
  std::ranges::transform(tracks, joined.begin(), &Track::place);
  return joined;
}

}  // namespace braggd
