// Which unique reflections each degree of a whole turn records, and the shortest range that records enough.
#pragma once

#include <array>
#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/experiment/bitmap.hpp"
#include "model/results/observation.hpp"

namespace braggd {

constexpr int degrees_in_a_turn = 360;

/// A range of whole degrees, and what it gives together with any earlier data.
struct CoveredRange {
  int start_deg{}, range_deg{};
  double completeness{}, multiplicity{};
};

class TurnCoverage {
 public:
  struct Setup {
    Sweep crystal;         // its A matrix is on reduced axes, and its frames do not matter
    PointGroup rotations;  // the crystal's
    PointGroup lattice;
    double resolution{};  // angstrom
    bool anomalous{};     // a reflection needs both Friedel mates, and each counts half in the multiplicity
  };

  /// A reflection is recorded if its centre falls on a pixel that is not masked.
  TurnCoverage(Setup setup, const Bitmap& masked);

  /// Counts the observations of earlier sweeps that have the crystal's cell.
  void add_earlier(const Dataset& dataset);
  [[nodiscard]] double completeness_before() const;

  /// The shortest range that meets both targets. If even a whole turn does not, it is the shortest that
  /// comes near to what a whole turn gives.
  [[nodiscard]] CoveredRange shortest(double completeness, double multiplicity) const;

 private:
  /// What records one Friedel mate of a unique reflection.
  struct Mate {
    std::bitset<degrees_in_a_turn> degrees;
    bool is_measured{};  // by earlier data
  };
  struct Unique {
    std::array<Mate, 2> mates;
    bool needs_both{};
  };
  /// By the length of a range, from 0 to 360 degrees.
  using ByRange = std::array<int, degrees_in_a_turn + 1>;
  /// How many unique reflections a range from one start is the first to complete, and the first to record.
  struct FirstCounts {
    ByRange complete{}, seen{};
  };

  void add_point(Miller index, const Bitmap& masked);
  void add_measured(std::span<const Miller> indices, std::span<const Mat3> ambiguities);
  [[nodiscard]] int mate_of(Orbit orbit) const { return setup_.anomalous ? orbit.friedel_sign : 0; }
  [[nodiscard]] std::vector<FirstCounts> counts_by_start() const;
  [[nodiscard]] std::vector<CoveredRange> all_ranges() const;

  Setup setup_;
  Orbits orbits_;
  std::uint64_t one_in_{};                                   // a large cell's unique reflections are sampled
  boost::unordered_flat_map<std::int64_t, Unique> uniques_;  // by their orbits' keys
  std::array<int, degrees_in_a_turn> observations_{};        // in each degree
  std::int64_t earlier_observations_{};
};

}  // namespace braggd
