#include "crystal/indexing/beam_search.hpp"

#include <algorithm>
#include <complex>
#include <functional>
#include <numbers>

#include "crystal/indexing/row_vectors.hpp"

namespace braggd {
namespace {

constexpr float turn_rad = 2 * std::numbers::pi_v<float>;
constexpr int reach_px = 24;

/// One lattice vector's sum over the spots of exp(2 pi i v.q), and how a shift turns it.
struct Wave {
  std::complex<float> sum;
  float per_fast_px{}, per_slow_px{};  // radians
};

std::vector<Wave> strong_waves(std::span<const ReciprocalSpot> reciprocal_spots, LatticeSearch& search) {
  constexpr float noise_ceiling =
      15;  // a power over the number of spots that random ones reach about once in three searches
  const std::vector<Vec3> vectors = scattering_vectors(reciprocal_spots);
  const auto count = static_cast<float>(reciprocal_spots.size());
  std::vector<Wave> waves;
  for (const Vec3 row : rough_row_vectors(vectors, search)) {
    Wave wave;
    for (const ReciprocalSpot& reciprocal_spot : reciprocal_spots) {
      wave.sum += std::polar(1.0F, turn_rad * dot(row, reciprocal_spot.q));
      wave.per_fast_px += turn_rad * dot(row, reciprocal_spot.per_fast_px) / count;
      wave.per_slow_px += turn_rad * dot(row, reciprocal_spot.per_slow_px) / count;
    }
    if (std::norm(wave.sum) > noise_ceiling * count) waves.push_back(wave);
  }
  return waves;
}

}  // namespace

std::vector<PixelPosition> likely_shifts(std::span<const ReciprocalSpot> reciprocal_spots,
                                         LatticeSearch& search) {
  constexpr std::size_t most_spots = 250;
  constexpr std::size_t most_shifts = 4;
  if (reciprocal_spots.empty()) return {};
  const std::vector<Wave> waves =
      strong_waves(reciprocal_spots.first(std::min(reciprocal_spots.size(), most_spots)), search);
  if (waves.size() < 3) return {};

  std::vector<std::pair<float, PixelPosition>> scored;
  for (int y = -reach_px; y <= reach_px; ++y) {
    for (int x = -reach_px; x <= reach_px; ++x) {
      const PixelPosition shift{static_cast<float>(x), static_cast<float>(y)};
      if (std::hypot(shift.x, shift.y) > reach_px) continue;
      float score = 0;
      for (const Wave& wave : waves)
        score +=
            (wave.sum * std::polar(1.0F, wave.per_fast_px * shift.x + wave.per_slow_px * shift.y)).real();
      scored.emplace_back(score, shift);
    }
  }
  std::ranges::stable_sort(scored, std::greater{}, &std::pair<float, PixelPosition>::first);

  // A place that has a better one beside it is on the flank of a peak.
  std::vector<PixelPosition> shifts;
  for (auto each = scored.begin();
       each != scored.end() && each->first > scored.front().first / 2 && shifts.size() < most_shifts;
       ++each) {
    const auto is_beside = [&](const auto& other) {
      return std::hypot(other.second.x - each->second.x, other.second.y - each->second.y) < 2.5F;
    };
    if (std::none_of(scored.begin(), each, is_beside)) shifts.push_back(each->second);
  }
  return shifts;
}

}  // namespace braggd
