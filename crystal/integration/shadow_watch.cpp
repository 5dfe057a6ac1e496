#include "crystal/integration/shadow_watch.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// Whether counts are too few for any lit part of a shell. Polarisation and absorption can halve the
/// background, so a shadow has well under half of the expected counts, and noise must not explain that.
bool is_deep_shadow(float counts, float expected) {
  constexpr float most_shadow_share = 0.33F;
  constexpr float dim_share = 0.7F;
  constexpr float least_sigmas = 4;
  return counts < std::min(most_shadow_share * expected,
                           dim_share * expected - least_sigmas * std::sqrt(dim_share * expected));
}

/// Earlier reflections fade by a factor of e with this many new ones, which is one or two for each cell.
constexpr float remembered_reflections = 700;

}  // namespace

int ShadowWatch::shell_of(const RingBackground& ring) {
  return std::min(static_cast<int>(ring.reflection->prediction.radius * shells), shells - 1);
}

ShadowWatch::Cell& ShadowWatch::cell_of(const RingBackground& ring, int shells_out, int azimuths_on) {
  const int azimuth = static_cast<int>(ring.reflection->prediction.azimuth * azimuths) + azimuths_on;
  return cells_.at(std::clamp(shell_of(ring) + shells_out, 0, shells - 1))
      .at((azimuth + azimuths) % azimuths);
}

void ShadowWatch::take(std::span<const RingBackground> rings) {
  const float kept = std::exp(-static_cast<float>(rings.size()) / remembered_reflections);
  for (auto& shell : cells_) {
    for (Cell& cell : shell) cell = {kept * cell.counts, kept * cell.pixels};
  }
  recent_ = kept * recent_ + static_cast<float>(rings.size());
  recent_shadowed_ *= kept;
  for (const RingBackground& ring : rings) {
    if ((ring.reflection->intensity.flags & is_on_ice) != 0) continue;
    cell_of(ring).counts += ring.counts;
    cell_of(ring).pixels += ring.pixels;
  }
}

/// The counts per pixel that each shell has at least, where it is lit; 0 if that is not known. A shell takes
/// the lowest level of itself and its two neighbours, so that a powder ring does not make the rest look dark.
std::array<float, ShadowWatch::shells> ShadowWatch::lit_levels() const {
  constexpr double lit_quantile = 0.7;  // of the cells, so that a shadow may cover more than half of a shell
  std::array<float, shells> own{};
  std::vector<float> levels;
  for (int shell = 0; shell < shells; ++shell) {
    levels.clear();
    for (const Cell& cell : cells_.at(shell)) {
      if (cell.pixels >= 1) levels.push_back(cell.counts / cell.pixels);
    }
    if (!levels.empty()) own.at(shell) = quantile(levels, lit_quantile, std::identity{});
  }
  std::array<float, shells> lit = own;
  for (int shell = 0; shell < shells; ++shell) {
    for (const int other : {std::max(shell - 1, 0), std::min(shell + 1, shells - 1)}) {
      if (own.at(other) > 0 && (lit.at(shell) == 0 || own.at(other) < lit.at(shell)))
        lit.at(shell) = own.at(other);
    }
  }
  // A shell in the detector's corners may lie wholly in shadow, but a lit background never falls this
  // steeply.
  constexpr float steepest_fall = 0.5F;
  for (int shell = 1; shell < shells; ++shell)
    lit.at(shell) = std::max(lit.at(shell), steepest_fall * lit.at(shell - 1));
  return lit;
}

bool ShadowWatch::is_near_darkness(const RingBackground& ring) {
  for (const int shells_out : {-1, 0, 1}) {
    for (const int azimuths_on : {-1, 0, 1}) {
      if (cell_of(ring, shells_out, azimuths_on).is_dark) return true;
    }
  }
  return false;
}

void ShadowWatch::flag(std::span<const RingBackground> rings) {
  // If a shadow's edge crosses a spot, it also takes about half of the spot's ring.
  constexpr float edge_share = 0.75F;
  constexpr double beam_quantile = 0.75;  // of the rings, which shows how bright the beam is now
  if (rings.empty()) return;
  take(rings);
  const std::array<float, shells> lit = lit_levels();
  const float beam = std::min(1.0F, quantile(rings, beam_quantile, [&](const RingBackground& ring) {
                                const float usual = lit.at(shell_of(ring)) * ring.pixels;
                                return usual > 0 ? ring.counts / usual : 1;
                              }));
  const auto expected = [&](const RingBackground& ring, float pixels) {
    return beam * lit.at(shell_of(ring)) * pixels;
  };
  bool any_is_dark = false;
  for (const RingBackground& ring : rings) {
    Cell& cell = cell_of(ring);
    cell.is_dark |= is_deep_shadow(ring.counts, expected(ring, ring.pixels)) ||
                    is_deep_shadow(cell.counts, expected(ring, cell.pixels));
    any_is_dark |= cell.is_dark;
  }
  for (const RingBackground& ring : any_is_dark ? rings : rings.first(0)) {
    if (ring.counts >= edge_share * expected(ring, ring.pixels) || !is_near_darkness(ring)) continue;
    ring.reflection->intensity.flags |= is_shadowed;
    ++recent_shadowed_;
  }
  largest_share_ = std::max(largest_share_, recent_shadowed_ / std::max(recent_, remembered_reflections));
}

}  // namespace braggd
