#include "crystal/indexing/beam_search.hpp"

#include <algorithm>
#include <complex>
#include <functional>
#include <numbers>

#include "crystal/indexing/row_vectors.hpp"

namespace braggd {
namespace {

constexpr float two_pi_rad = 2 * std::numbers::pi_v<float>;
/// The radius of the search. A wider search costs more, and meets more origins that are wrong by an index.
constexpr int largest_beam_shift_px = 24;

/// The sum of exp(2 pi i v.q) over the spots for one real-space lattice vector v, and the change of its phase
/// when the spots are shifted.
struct RowFourierTerm {
  Vec3 row;
  std::complex<float> sum;
  float per_fast_px{}, per_slow_px{};  // radians per pixel
};

std::vector<RowFourierTerm> strong_fourier_terms(std::span<const ReciprocalSpot> reciprocal_spots,
                                                 LatticeSearch& search) {
  // In units of |sum|^2 per spot. Random spots reach this power about once in three searches.
  constexpr float noise_ceiling = 15;
  const std::vector<Vec3> vectors = scattering_vectors(reciprocal_spots);
  const auto count = static_cast<float>(reciprocal_spots.size());
  std::vector<RowFourierTerm> terms;
  for (const Vec3 row : rough_row_vectors(vectors, search)) {
    RowFourierTerm term{row};
    for (const ReciprocalSpot& reciprocal_spot : reciprocal_spots) {
      term.sum += std::polar(1.0F, two_pi_rad * dot(row, reciprocal_spot.q));
      term.per_fast_px += two_pi_rad * dot(row, reciprocal_spot.per_fast_px) / count;
      term.per_slow_px += two_pi_rad * dot(row, reciprocal_spot.per_slow_px) / count;
    }
    if (std::norm(term.sum) > noise_ceiling * count) terms.push_back(term);
  }
  return terms;
}

std::vector<PixelPosition> likely_shifts(std::span<const RowFourierTerm> terms) {
  // Shifts closer than this belong to one peak of the score. Empirical: a larger radius merges real peaks.
  constexpr float peak_radius_px = 2.5F;
  std::vector<std::pair<float, PixelPosition>> scored;
  for (int y = -largest_beam_shift_px; y <= largest_beam_shift_px; ++y) {
    for (int x = -largest_beam_shift_px; x <= largest_beam_shift_px; ++x) {
      const PixelPosition shift{static_cast<float>(x), static_cast<float>(y)};
      if (std::hypot(shift.x, shift.y) > largest_beam_shift_px) continue;
      float score = 0;
      for (const RowFourierTerm& term : terms)
        score +=
            (term.sum * std::polar(1.0F, term.per_fast_px * shift.x + term.per_slow_px * shift.y)).real();
      scored.emplace_back(score, shift);
    }
  }
  std::ranges::stable_sort(scored, std::greater{}, &std::pair<float, PixelPosition>::first);

  // Keep the local maxima that reach half of the best score. A shift with a better neighbour is on the flank
  // of a peak.
  std::vector<PixelPosition> shifts;
  for (auto each = scored.begin(); each != scored.end() && each->first > scored.front().first / 2; ++each) {
    const auto is_beside = [&](const auto& other) {
      return std::hypot(other.second.x - each->second.x, other.second.y - each->second.y) < peak_radius_px;
    };
    if (std::none_of(scored.begin(), each, is_beside)) shifts.push_back(each->second);
  }
  return shifts;
}

std::size_t likeliest_lattice_spot(std::span<const ReciprocalSpot> reciprocal_spots,
                                   std::span<const RowFourierTerm> terms) {
  constexpr std::size_t most_tried = 16;  // enough to get past the strays round a beam stop
  const auto score = [&](const ReciprocalSpot& spot) {
    float sum = 0;
    for (const RowFourierTerm& term : terms)
      sum += (term.sum * std::polar(1.0F, -two_pi_rad * dot(term.row, spot.q))).real();
    return sum;
  };
  const auto tried = reciprocal_spots.first(std::min(reciprocal_spots.size(), most_tried));
  return std::ranges::max_element(tried, {}, score) - tried.begin();
}

}  // namespace

OriginClues find_origins(std::span<const ReciprocalSpot> reciprocal_spots, LatticeSearch& search) {
  // The spots of lowest resolution are used, because unrefined lattice vectors lose phase further out.
  constexpr std::size_t most_spots = 250;
  constexpr std::size_t most_shifts = 4;  // each shift costs the caller a whole attempt at indexing
  if (reciprocal_spots.empty()) return {};
  const std::vector<RowFourierTerm> terms =
      strong_fourier_terms(reciprocal_spots.first(std::min(reciprocal_spots.size(), most_spots)), search);
  if (terms.size() < 3) return {};  // fewer vectors cannot fix an origin in three dimensions
  OriginClues clues{.shifts = likely_shifts(terms),
                    .lattice_spot = likeliest_lattice_spot(reciprocal_spots, terms)};
  if (!clues.shifts.empty())
    clues.least_shift =
        std::ranges::min(clues.shifts, {}, [](PixelPosition each) { return std::hypot(each.x, each.y); });
  clues.shifts.resize(std::min(clues.shifts.size(), most_shifts));
  return clues;
}

}  // namespace braggd
