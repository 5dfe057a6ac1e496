#include "crystal/indexing/basis_choice.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// A spot is on a lattice plane if it lies within this fraction of the planes' spacing. Empirical: a wider
/// tolerance accepts rougher vectors, but indexes more spots by chance.
constexpr float plane_tolerance = 0.2F;

struct Triple {
  int a{}, b{}, c{};
  float merit{};
};

using SpotSet = std::vector<std::uint64_t>;  // one bit for each spot

SpotSet spots_on_planes(Vec3 row, std::span<const Vec3> scattering_vectors) {
  SpotSet set(divide_up<std::size_t>(scattering_vectors.size(), 64));
  for (std::size_t i = 0; i < scattering_vectors.size(); ++i) {
    const float projection = dot(row, scattering_vectors[i]);
    const bool on_plane = std::fabs(projection - nearest_whole(projection)) < plane_tolerance;
    set[i / 64] |= static_cast<std::uint64_t>(on_plane) << (i % 64);
  }
  return set;
}

/// The approximate log odds that each indexed spot gives a lattice. They fall with the cell's volume, so a
/// multiple of the true cell loses although it indexes the same spots.
float log_odds_per_spot(float volume) {
  // In cubic angstrom: the order of magnitude of one over a spot's volume in reciprocal space.
  constexpr float resolvable_volume = 1e10F;
  return std::log(resolvable_volume / volume);
}

BRAGGD_VECTORISED std::vector<Triple> score_triples(std::span<const Vec3> rows,
                                                    std::span<const SpotSet> on_planes, float by_chance) {
  // The cell's volume over the product of its edges. Flatter triples are too nearly coplanar to be a basis.
  constexpr float least_volume_ratio = 0.15F;
  const int count = static_cast<int>(rows.size());
  std::vector<Triple> triples;
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b < a; ++b) {
      const Vec3 face = cross(rows[a], rows[b]);
      const float lengths = least_volume_ratio * norm(rows[a]) * norm(rows[b]);
      for (int c = 0; c < b; ++c) {
        const float volume = std::fabs(dot(face, rows[c]));
        if (square(volume) < square(lengths) * dot(rows[c], rows[c])) continue;
        int indexed = 0;
        for (std::size_t i = 0; i < on_planes[a].size(); ++i) {
          indexed += std::popcount(on_planes[a][i] & on_planes[b][i] & on_planes[c][i]);
        }
        triples.push_back({a, b, c, (static_cast<float>(indexed) - by_chance) * log_odds_per_spot(volume)});
      }
    }
  }
  return triples;
}

}  // namespace

std::vector<Mat3> choose_bases(std::span<const Vec3> rows, std::span<const Vec3> scattering_vectors,
                               std::size_t wanted) {
  std::vector<SpotSet> on_planes;
  for (const Vec3 row : rows) on_planes.push_back(spots_on_planes(row, scattering_vectors));
  // A random spot lies on one row's planes with probability 2 * plane_tolerance, and a basis has three rows.
  const float by_chance = static_cast<float>(scattering_vectors.size()) * std::pow(2 * plane_tolerance, 3.0F);
  std::vector<Triple> triples = score_triples(rows, on_planes, by_chance);

  // A row belongs to a basis's lattice if its coordinates are this close to whole numbers. Empirical: it
  // allows for the rows' errors, and stays well short of the halves and thirds that a smaller cell would
  // give.
  constexpr float in_lattice_tolerance = 0.15F;
  std::vector<Mat3> bases;
  while (!triples.empty() && bases.size() < wanted) {
    const Triple best = *std::ranges::max_element(triples, {}, &Triple::merit);
    bases.push_back({rows[best.a], rows[best.b], rows[best.c]});
    const Mat3 a_matrix = dual(bases.back());
    std::vector<char> in_lattice;
    for (const Vec3 row : rows)
      in_lattice.push_back(static_cast<char>(is_whole(project(a_matrix, row), in_lattice_tolerance)));
    std::erase_if(
        triples, [&](const Triple& t) { return (in_lattice[t.a] & in_lattice[t.b] & in_lattice[t.c]) != 0; });
  }
  return bases;
}

}  // namespace braggd
