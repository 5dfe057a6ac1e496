// Spots at halves or thirds of a lattice's indices. A superlattice puts them at a few such fractions. A
// harmonic of the beam, with a half or a third of its wavelength, puts them at every fraction alike, and only
// at low angle. Neither is a second lattice.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// A fraction is a position in the reciprocal cell: three numerators over one `order`. A position and its
/// negative are the same fraction, by Friedel's law. Fractions are numbered from 0, which is the lattice
/// point itself, to less than the cube of the order; some numbers are unused.
int fraction_number(Miller numerators, int order);
/// Each numerator lies within half of the order from 0.
Miller numerators_of(int fraction, int order);
/// The numbers in use, without 0.
std::vector<int> fractions_of(int order);

struct Harmonic {
  int order{};     // 2 or 3: the beam's wavelength over the harmonic's
  double share{};  // of a reflection's intensity, relative to the same reflection from the main wavelength
};

/// Counts a lattice's unindexed spots by fraction. The counts of several frames add up.
class FractionalSpots {
 public:
  FractionalSpots() = default;
  /// `fit` belongs to `reciprocal_spots`, and `unindexed` are some of those. Without their `places`, the
  /// harmonic's share is unknown.
  FractionalSpots(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                  std::span<const ReciprocalSpot> unindexed, std::span<const SpotCentroid> places = {});

  /// `cb_op` leads from the other's axes to these.
  void add(const FractionalSpots& other, const Mat3& cb_op);

  [[nodiscard]] std::optional<Harmonic> harmonic() const;

 private:
  /// Inner spots are at lower resolution than most of the lattice's own.
  struct Tally {
    std::array<int, 27> inner{};  // by fraction
    int outer{};
    double inner_by_chance{}, outer_by_chance{};
    double counts{};          // the sum of the inner spots' intensities
    double lattice_counts{};  // likewise, of as many of the lattice's brightest spots
  };

  std::array<Tally, 2> by_order_;  // halves, then thirds
};

/// Removes the spots of a harmonic from `unindexed`, and returns whether there is one.
bool remove_harmonic(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                     std::vector<ReciprocalSpot>& unindexed);

/// Whether `other`, which was fitted to the `unindexed` spots that `fit` leaves, has only caught reflections
/// of a superlattice. A twin domain can lie on one fraction too, but it has the same cell, and accounts for
/// all the spots there.
bool is_part_of_superlattice(const LatticeFit& other, const LatticeFit& fit,
                             std::span<const ReciprocalSpot> unindexed);

}  // namespace braggd
