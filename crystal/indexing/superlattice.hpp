// A superlattice whose reflections are too weak to be found as spots. A *probe* is an integration at a half,
// a third or a quarter of a lattice's indices. Many probes together show which fractions have reflections.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/indexer.hpp"

namespace braggd {

inline constexpr std::array probed_orders{2, 3, 4};

/// The probes' I/sigma, summed by fraction (fractional_spots.hpp). The sums of several frames add up.
class ProbeSums {
 public:
  void add(Miller numerators, int order, float i_over_sigma);
  /// `cb_op` leads from the other's axes to these.
  void add(const ProbeSums& other, const Mat3& cb_op);

  [[nodiscard]] int probes() const;

  /// Returns the change of basis to the larger cell, if some fractions have reflections. Stills may each be
  /// indexed in any of the ways that `rotations` allow, so fractions that those relate are judged together.
  [[nodiscard]] std::optional<Mat3> larger_cell(std::span<const Mat3> rotations) const;

 private:
  struct Sum {
    double probes{}, total{}, squares{};

    void add(const Sum& other) {
      *this = {probes + other.probes, total + other.total, squares + other.squares};
    }
    [[nodiscard]] double mean() const { return probes > 0 ? total / probes : 0; }
    /// Of the mean.
    [[nodiscard]] double variance() const;
  };

  [[nodiscard]] Sum pooled(Miller numerators, int order, std::span<const Mat3> rotations) const;
  [[nodiscard]] Sum control_for(Miller numerators, int order, std::span<const Mat3> rotations) const;
  [[nodiscard]] bool has_reflections(Miller numerators, int order, std::span<const Mat3> rotations) const;

  std::array<std::array<Sum, 64>, probed_orders.size()> sums_{};  // by order, and then by fraction
};

/// The superlattice that `cb_op` makes of the `strong` lattice, which crystals may be indexed on in any of
/// the ways that `rotations` allow. If the larger cell is the given one, it takes that cell's axes.
Superlattice superlattice_of(const KnownCrystal& strong, const Mat3& cb_op, std::span<const Mat3> rotations,
                             const std::optional<KnownCrystal>& given_cell);

/// The larger lattices that a sweep's crystal may have, or none if its cell is not that of the strong
/// reflections. There is just one for the crystal in which the superlattice was found.
std::vector<KnownCrystal> enlargements_of(const Mat3& a_matrix, const Superlattice& superlattice);

/// Likewise for one frame's lattice, in every way that symmetry allows. Each is refitted to the spots, and
/// the likeliest comes first.
std::vector<FoundLattice> enlargements_of(const FoundLattice& lattice, const Superlattice& superlattice,
                                          std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
