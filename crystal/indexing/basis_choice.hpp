// Chooses candidate unit cells from the real-space lattice vectors that the direction search found.
#pragma once

#include <limits>

#include "crystal/indexing/row_refinement.hpp"

namespace braggd {

/// The numbers of three rows.
struct RowTriple {
  std::uint8_t a{}, b{}, c{};
};

BRAGGD_HD constexpr int triples_of(int rows) { return rows * (rows - 1) * (rows - 2) / 6; }

/// Every triple of `most_rows` rows. Those of the first n rows come first.
std::span<const RowTriple> row_triples();

constexpr int spots_per_word = 64;

/// The memory that a team shares while it chooses bases.
struct BasisWorkspace {
  const RowTriple* triples{};
  float* merits{};             // room for one for each triple
  std::uint64_t* on_planes{};  // room for `on_planes_words`: a bit for each row and spot
};

inline std::size_t on_planes_words(int spots) {
  return std::size_t{most_rows} * divide_up(spots, spots_per_word);
}

/// A spot is on a lattice plane if it lies within this fraction of the planes' spacing. Empirical: a wider
/// tolerance accepts rougher vectors, but indexes more spots by chance.
constexpr float plane_tolerance = 0.2F;
constexpr float no_merit = std::numeric_limits<float>::lowest();

template <class Team>
BRAGGD_HD void mark_spots_on_planes(const RowList& list, ColumnsView q, std::uint64_t* on_planes) {
  const int words = divide_up(q.size, spots_per_word);
  for (int item = Team::rank(); item < list.count * words; item += Team::size) {
    // Neighbouring members take the same spots, which a GPU then loads once.
    const int row = item % list.count, word = item / list.count, first = word * spots_per_word;
    const Vec3 vector = list.rows[row].vector;
    std::uint64_t bits = 0;
    for (int i = 0; i < std::min(int{spots_per_word}, q.size - first); ++i) {
      const float projection = dot(vector, q[first + i]);
      bits |= static_cast<std::uint64_t>(std::fabs(projection - nearest_whole(projection)) < plane_tolerance)
              << i;
    }
    on_planes[word * most_rows + row] = bits;
  }
  Team::sync();
}

BRAGGD_INLINE int bits_set(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return std::popcount(word);
#endif
}

/// The approximate log odds that a triple's spots give its lattice. Each spot's odds fall with the cell's
/// volume, so a multiple of the true cell loses although it indexes the same spots.
BRAGGD_INLINE float merit_of(RowTriple triple, const RowList& list, const std::uint64_t* on_planes,
                             int spots) {
  // The cell's volume over the product of its edges. Flatter triples are too nearly coplanar to be a basis.
  constexpr float least_volume_ratio = 0.15F;
  // In cubic angstrom: the order of magnitude of one over a spot's volume in reciprocal space.
  constexpr float resolvable_volume = 1e10F;
  // A random spot lies on one row's planes with probability 2 * plane_tolerance, and a basis has three rows.
  constexpr float share_by_chance = 8 * plane_tolerance * plane_tolerance * plane_tolerance;
  const Vec3 a = list.rows[triple.a].vector, b = list.rows[triple.b].vector, c = list.rows[triple.c].vector;
  const float volume = std::fabs(dot(cross(a, b), c));
  if (!(square(volume) >= square(least_volume_ratio) * dot(a, a) * dot(b, b) * dot(c, c))) return no_merit;
  int indexed = 0;
  for (int first = 0; first < spots; first += spots_per_word, on_planes += most_rows)
    indexed += bits_set(on_planes[triple.a] & on_planes[triple.b] & on_planes[triple.c]);
  return (static_cast<float>(indexed) - share_by_chance * static_cast<float>(spots)) *
         std::log(resolvable_volume / volume);
}

/// A bit for each row that belongs to the lattice of these axes.
template <class Team>
BRAGGD_HD std::uint64_t rows_in_lattice(const RowList& list, const Mat3& axes) {
  // Empirical: it allows for the rows' errors, and stays well short of the halves and thirds that a smaller
  // cell would give.
  constexpr float tolerance = 0.15F;
  static_assert(most_rows <= 64);
  const Mat3 a_matrix = dual(axes);
  std::uint64_t rows = 0;
  for (int i = Team::rank(); i < list.count; i += Team::size)
    rows |= static_cast<std::uint64_t>(is_whole(project(a_matrix, list.rows[i].vector), tolerance)) << i;
  return Team::sum(rows);
}

/// Each basis is a triple of rows. A triple that lies in the lattice of a better triple is left out.
template <class Team>
BRAGGD_HD void choose_bases(const RowList& list, ColumnsView q, const BasisWorkspace& work, Bases& bases) {
  mark_spots_on_planes<Team>(list, q, work.on_planes);
  const int triples = triples_of(list.count);
  for (int i = Team::rank(); i < triples; i += Team::size)
    work.merits[i] = merit_of(work.triples[i], list, work.on_planes, q.size);
  int count = 0;
  for (std::uint64_t in_latest = 0; count < most_bases; ++count) {
    float best_merit = no_merit;
    int best = triples;
    for (int i = Team::rank(); i < triples; i += Team::size) {
      const auto [a, b, c] = work.triples[i];
      if (((in_latest >> a) & (in_latest >> b) & (in_latest >> c) & 1U) != 0) work.merits[i] = no_merit;
      if (!(work.merits[i] > best_merit)) continue;
      best_merit = work.merits[i];
      best = i;
    }
    const bool has_best = Team::max(best_merit) == best_merit;
    best = -Team::max(has_best ? -best : -triples);  // the first, of several that are as good
    if (best == triples) break;
    const auto [a, b, c] = work.triples[best];
    const Mat3 axes{list.rows[a].vector, list.rows[b].vector, list.rows[c].vector};
    if (Team::rank() == 0) bases.axes[count] = axes;
    in_latest = rows_in_lattice<Team>(list, axes);
  }
  if (Team::rank() == 0) bases.count = count;
}

/// `LatticeSearch::find_bases`, from the direction search's peaks onwards, on the calling thread.
Bases find_bases_on_cpu(std::span<const Vec3> scattering_vectors, const PeakMap& map);

}  // namespace braggd
