#include "crystal/indexing/superlattice.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "crystal/indexing/fractional_spots.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

/// Halves, thirds and quarters are all whole numbers of twelfths.
constexpr int twelfths = 12;
/// Cells are the same within this fraction of each edge, and this many radians in each angle.
constexpr float same_sublattice_within = 0.03F;

Miller scaled_index(Miller index, int factor) {
  return {index.h * factor, index.k * factor, index.l * factor};
}

/// The points of the reciprocal cell, in twelfths, that `points` and multiples of `added` add up to.
std::set<Miller> with_multiples_of(Miller added, const std::set<Miller>& points) {
  const auto wrapped = [](int value) { return (value % twelfths + twelfths) % twelfths; };
  std::set<Miller> all;
  for (const Miller point : points) {
    for (int times = 0; times < twelfths; ++times) {
      const Miller step = scaled_index(added, times);
      all.insert({wrapped(point.h + step.h), wrapped(point.k + step.k), wrapped(point.l + step.l)});
    }
  }
  return all;
}

/// A basis, in Hermite's form, of the reciprocal lattice that has these points in each cell.
Mat3 basis_through(const std::set<Miller>& points) {
  std::array<Miller, 3> basis{{{twelfths, 0, 0}, {0, twelfths, 0}, {0, 0, twelfths}}};
  for (const Miller point : points) {
    if (point.h > 0 && point.h < basis[0].h) basis[0] = point;
    if (point.h == 0 && point.k > 0 && point.k < basis[1].k) basis[1] = point;
    if (point.h == 0 && point.k == 0 && point.l > 0 && point.l < basis[2].l) basis[2] = point;
  }
  return Mat3{to_vector(basis[0]), to_vector(basis[1]), to_vector(basis[2])} * (1.0F / twelfths);
}

std::vector<KnownCrystal> every_enlargement(const Mat3& a_matrix, const Superlattice& superlattice) {
  std::vector<KnownCrystal> crystals;
  if (const std::optional<Mat3> alike =
          matching_axes(dual(a_matrix), dual(superlattice.strong.a_matrix), same_sublattice_within)) {
    for (const Mat3& cb_op : superlattice.cb_ops)
      crystals.push_back({dual(*alike * cb_op), superlattice.larger.symmetry});
  }
  return crystals;
}

}  // namespace

double ProbeSums::Sum::variance() const {
  // No less than counting noise, which is 1 in these units.
  return std::max(probes > 0 ? squares / probes - square(mean()) : 0, 1.0) / std::max(probes, 1.0);
}

void ProbeSums::add(Miller numerators, int order, float i_over_sigma) {
  // A stray spot or a zinger under one probe must not count for more than a clear reflection does.
  constexpr float largest_counted = 4;
  const double value = std::clamp(i_over_sigma, -largest_counted, largest_counted);
  sums_.at(order - 2).at(fraction_number(numerators, order)).add({1, value, square(value)});
}

void ProbeSums::add(const ProbeSums& other, const Mat3& cb_op) {
  for (const int order : probed_orders) {
    for (const int fraction : fractions_of(order))
      sums_.at(order - 2)
          .at(fraction_number(reindexed(numerators_of(fraction, order), cb_op), order))
          .add(other.sums_.at(order - 2).at(fraction));
  }
}

int ProbeSums::probes() const {
  double probes = 0;
  for (const auto& of_order : sums_) {
    for (const Sum& sum : of_order) probes += sum.probes;
  }
  return static_cast<int>(probes);
}

ProbeSums::Sum ProbeSums::pooled(Miller numerators, int order, std::span<const Mat3> rotations) const {
  std::set<int> fractions;
  for (const Mat3& rotation : rotations)
    fractions.insert(fraction_number(reindexed(numerators, rotation), order));
  Sum sum;
  for (const int fraction : fractions) sum.add(sums_.at(order - 2).at(fraction));
  return sum;
}

/// The strongest probes on the same lines between lattice points. The tails of the main reflections, streaks
/// and diffuse scatter light up all of such a line, but a superlattice only one place on it.
ProbeSums::Sum ProbeSums::control_for(Miller numerators, int order, std::span<const Mat3> rotations) const {
  if (order != 2) return pooled(numerators, order == 3 ? 4 : 3, rotations);
  Sum strongest = pooled(numerators, 3, rotations);
  const auto [h, k, l] = numerators;
  for (const Miller line : {Miller{-h, k, l}, Miller{h, -k, l}, Miller{h, k, -l}})
    strongest = std::ranges::max(strongest, pooled(line, 3, rotations), {}, &Sum::mean);
  return strongest;
}

bool ProbeSums::has_reflections(Miller numerators, int order, std::span<const Mat3> rotations) const {
  // In standard errors. Some 50 fractions are tried, again at each checkpoint, and a false cell is costly.
  constexpr double over_typical_sigmas = 6, over_control_sigmas = 4;
  // With many probes, slight biases become significant. A fraction must be several times as strong as the
  // rest.
  constexpr double least_ratio = 3;
  // A harmonic lights up all the fractions of its order, and stray spots those of every order.
  const double typical = std::max(0.0, quantile(fractions_of(order), 0.5, [&](int fraction) {
                                    return pooled(numerators_of(fraction, order), order, rotations).mean();
                                  }));
  const Sum own = pooled(numerators, order, rotations);
  const Sum control = control_for(numerators, order, rotations);
  const double control_mean = std::max(0.0, control.mean());
  return own.mean() - typical > over_typical_sigmas * std::sqrt(own.variance()) &&
         own.mean() - control_mean > over_control_sigmas * std::sqrt(own.variance() + control.variance()) &&
         own.mean() > least_ratio * std::max(typical, control_mean);
}

std::optional<Mat3> ProbeSums::larger_cell(std::span<const Mat3> rotations) const {
  std::vector<std::pair<double, Miller>> lit;  // each fraction's mean, and its position in twelfths
  std::set<Miller> allowed{Miller{}};
  for (const int order : probed_orders) {
    for (const int fraction : fractions_of(order)) {
      const Miller numerators = numerators_of(fraction, order);
      // A numerator of 2 over 4 is a half, which lies on no line of thirds.
      const bool is_a_quarter = std::ranges::max({numerators.h, numerators.k, numerators.l}) < 2;
      if ((order == 4 && !is_a_quarter) || !has_reflections(numerators, order, rotations)) continue;
      lit.emplace_back(sums_.at(order - 2).at(fraction).mean(), scaled_index(numerators, twelfths / order));
      allowed.merge(with_multiples_of(lit.back().second, {Miller{}}));
    }
  }
  // Stills show all the fractions that symmetry relates, though each crystal may have only one of them. So a
  // further fraction is taken only if its sums with the others have reflections too, as far as they were
  // probed.
  const auto is_allowed = [&](Miller point) {
    const auto is_whole_in = [&](int step) {
      return point.h % step == 0 && point.k % step == 0 && point.l % step == 0;
    };
    return allowed.contains(point) || !(is_whole_in(twelfths / 2) || is_whole_in(twelfths / 3));
  };
  std::ranges::stable_sort(lit, std::greater{}, &std::pair<double, Miller>::first);
  std::set<Miller> points{Miller{}};
  for (const auto& [mean, point] : lit) {
    if (std::set<Miller> more = with_multiples_of(point, points); std::ranges::all_of(more, is_allowed))
      points = std::move(more);
  }
  return points.size() > 1 ? std::optional(nearest_whole(dual(basis_through(points)))) : std::nullopt;
}

Superlattice superlattice_of(const KnownCrystal& strong, const Mat3& cb_op, std::span<const Mat3> rotations,
                             const std::optional<KnownCrystal>& given_cell) {
  const Mat3 strong_axes = dual(strong.a_matrix);
  Mat3 axes = niggli_axes(strong_axes * cb_op);
  const std::optional<Mat3> as_given =
      given_cell ? matching_axes(axes, dual(given_cell->a_matrix), same_sublattice_within) : std::nullopt;
  axes = as_given.value_or(axes);
  Superlattice superlattice{
      strong, {dual(axes), as_given ? given_cell->symmetry : classify(dual(axes), {}, header_strain)}};
  const Mat3 to_larger = nearest_whole(in_terms_of(strong_axes, axes));
  superlattice.cb_ops = {to_larger};
  for (const Mat3& rotation : rotations) {
    constexpr float rounding = 1e-3F;  // the matrices hold whole numbers
    const auto is_same = [&](const Mat3& other) {
      return is_same_lattice(other, rotation * to_larger, rounding);
    };
    if (std::ranges::none_of(superlattice.cb_ops, is_same))
      superlattice.cb_ops.push_back(rotation * to_larger);
  }
  return superlattice;
}

std::vector<KnownCrystal> enlargements_of(const Mat3& a_matrix, const Superlattice& superlattice) {
  const Mat3 axes = dual(a_matrix);
  const Mat3 strong_axes = dual(superlattice.strong.a_matrix);
  if (!is_same_lattice(axes, strong_axes, same_sublattice_within))
    return every_enlargement(a_matrix, superlattice);
  return {{dual(axes * nearest_whole(in_terms_of(axes, strong_axes)) * superlattice.cb_ops.front()),
           superlattice.larger.symmetry}};
}

std::vector<FoundLattice> enlargements_of(const FoundLattice& lattice, const Superlattice& superlattice,
                                          std::span<const ReciprocalSpot> reciprocal_spots) {
  std::vector<FoundLattice> lattices;
  for (KnownCrystal& crystal : every_enlargement(lattice.fit.a_matrix, superlattice)) {
    std::optional<LatticeFit> fit =
        fit_lattice(crystal.a_matrix, reciprocal_spots, lattice.prior, lattice.fit.spread);
    if (fit && !fit->indexed.empty())
      lattices.push_back({std::move(*fit), std::move(crystal.symmetry), lattice.prior, lattice.sharp});
  }
  std::ranges::stable_sort(lattices, std::greater{},
                           [](const FoundLattice& each) { return each.fit.evidence; });
  return lattices;
}

}  // namespace braggd
