// Compares the normalised intensities of a merge's members, which are its series or files.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// How far two sets of intensities differ beyond their noise. The fields are sums over the reflections that
/// both have, so the links of several members add up to that of their cluster.
struct MemberLink {
  double pairs{};
  double differences{}, spreads{};  // of (a - b)^2 and of (a - 1)^2 + (b - 1)^2, each less the noise
  double differences_squared{}, products{}, spreads_squared{};

  void add(const MemberLink& more) {
    *this = {pairs + more.pairs,       differences + more.differences,
             spreads + more.spreads,   differences_squared + more.differences_squared,
             products + more.products, spreads_squared + more.spreads_squared};
  }
  [[nodiscard]] bool is_measured() const {
    constexpr int fewest_pairs = 20;  // with fewer, `sigma` itself is too uncertain
    return pairs >= fewest_pairs && spreads > 0;
  }
  /// One minus the correlation of the true intensities: 0 for one structure, and 1 for two unrelated ones.
  [[nodiscard]] double distance() const { return differences / spreads; }
  [[nodiscard]] double sigma() const {
    const double ratio = distance();
    return std::sqrt(
               std::max(differences_squared - 2 * ratio * products + square(ratio) * spreads_squared, 0.0)) /
           spreads;
  }
};

class MemberTable {
 public:
  /// Each intensity's `sweep` is the number of its member.
  MemberTable(std::span<const Normalised> intensities, int members, PointGroup group);

  /// The number of unique reflections in which a member has signal.
  [[nodiscard]] int reflections_of(int member) const { return reflections_[member]; }

  /// The link of members i and j is at i * members + j. Each pair is indexed in whichever of the lattice's
  /// ways makes it agree best.
  [[nodiscard]] std::vector<MemberLink> links(const PointGroup& lattice) const;

  struct Effect {
    std::optional<double> cc, delta_cc_half;
  };
  /// How each member relates to the `merged` ones besides itself.
  [[nodiscard]] std::vector<Effect> effects(const std::vector<bool>& merged) const;

 private:
  /// The sums of weights w, of w I and of w I^2 over some observations of one reflection.
  struct Moments {
    double count{}, weight{}, sum{}, squares{};

    [[nodiscard]] Moments plus(const Moments& more, double sign = 1) const {
      return {count + sign * more.count, weight + sign * more.weight, sum + sign * more.sum,
              squares + sign * more.squares};
    }
    [[nodiscard]] double mean() const { return sum / weight; }
  };

  /// One member's observations of one unique reflection.
  struct Entry {
    std::int64_t key{};
    int member{};
    Miller index;
    Moments moments;
    double variance{};  // of the mean, from counting alone
  };

  class HalfSetSums;

  [[nodiscard]] std::vector<MemberLink> links_under(const Mat3& rotation) const;

  PointGroup group_;
  std::vector<Entry> entries_;  // by reflection, and then by member
  std::vector<int> reflections_;
};

}  // namespace braggd
