#include "crystal/indexing/fractional_spots.hpp"

#include <algorithm>
#include <functional>
#include <numbers>
#include <numeric>

#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

constexpr std::array fraction_orders{2, 3};

struct FractionMatch {
  int fraction{};  // 0 if the spot lies on none
  float chance{};  // the probability that a stray would lie on one
};

FractionMatch match_fraction(const LatticeFit& fit, const ReciprocalSpot& spot, int order) {
  constexpr float sigmas = 3.2F;  // takes in 98 % of a Gaussian in three dimensions
  constexpr float ellipsoid_volume = 4 * std::numbers::pi_v<float> / 3 * sigmas * sigmas * sigmas;
  const Mat3 fine = fit.a_matrix * (1 / static_cast<float>(order));
  const Vec3 q = shifted_q(spot, fit.shift_px);
  const Miller numerators = nearest_index(project(dual(fine), q));
  const Vec3 residual = fine * to_vector(numerators) - q;
  const Mat3 covariance = residual_covariance(fit.spread, spot);
  return {
      dot(residual, dual(covariance) * residual) < square(sigmas) ? fraction_number(numerators, order) : 0,
      std::min(1.0F, ellipsoid_volume * std::sqrt(determinant(covariance)) / std::fabs(determinant(fine)))};
}

/// A harmonic's spots reach half as far as the lattice's, at most. This limit is generous, because the
/// detector may cut the lattice's own spots short.
float inner_limit(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr double inner_quantile = 0.75;
  return quantile(fit.indexed, inner_quantile,
                  [&](const IndexedSpot& each) { return norm(reciprocal_spots[each.reciprocal_spot].q); });
}

/// Whether a count exceeds what chance gives, by far more than Poisson's noise and the estimate's error.
bool is_beyond_chance(double count, double by_chance) {
  constexpr double noise_sigmas = 4, least_excess = 4, least_ratio = 1.5;
  return count > least_ratio * by_chance + noise_sigmas * std::sqrt(by_chance) + least_excess;
}

}  // namespace

int fraction_number(Miller numerators, int order) {
  const auto number = [&](int sign) {
    const auto digit = [&](int numerator) { return (sign * numerator % order + order) % order; };
    return (digit(numerators.h) * order + digit(numerators.k)) * order + digit(numerators.l);
  };
  return std::min(number(1), number(-1));
}

Miller numerators_of(int fraction, int order) {
  const auto nearest_zero = [&](int digit) { return 2 * digit > order ? digit - order : digit; };
  return {nearest_zero(fraction / square(order)), nearest_zero(fraction / order % order),
          nearest_zero(fraction % order)};
}

std::vector<int> fractions_of(int order) {
  std::vector<int> fractions;
  for (int fraction = 1; fraction < order * square(order); ++fraction) {
    if (fraction_number(numerators_of(fraction, order), order) == fraction) fractions.push_back(fraction);
  }
  return fractions;
}

FractionalSpots::FractionalSpots(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                                 std::span<const ReciprocalSpot> unindexed,
                                 std::span<const SpotCentroid> places) {
  if (fit.indexed.empty()) return;
  const auto counts_of = [&](const ReciprocalSpot& spot) {
    return places.empty() ? 0 : places[spot.spot].intensity;
  };
  std::vector<float> brightest;
  for (const IndexedSpot& spot : fit.indexed)
    brightest.push_back(counts_of(reciprocal_spots[spot.reciprocal_spot]));
  if (!places.empty()) std::ranges::sort(brightest, std::greater{});
  const float limit = inner_limit(fit, reciprocal_spots);
  for (const int order : fraction_orders) {
    Tally& tally = by_order_.at(order - 2);
    for (const ReciprocalSpot& spot : unindexed) {
      const FractionMatch match = match_fraction(fit, spot, order);
      const bool is_inner = norm(spot.q) < limit;
      (is_inner ? tally.inner_by_chance : tally.outer_by_chance) += match.chance;
      if (match.fraction == 0) continue;
      ++(is_inner ? tally.inner.at(match.fraction) : tally.outer);
      tally.counts += is_inner ? counts_of(spot) : 0;
    }
    // Only a harmonic's brightest reflections are found as spots, so they are compared with the lattice's.
    const auto found =
        std::min<std::ptrdiff_t>(std::reduce(tally.inner.begin(), tally.inner.end()), std::ssize(brightest));
    tally.lattice_counts = std::accumulate(brightest.begin(), brightest.begin() + found, 0.0);
  }
}

void FractionalSpots::add(const FractionalSpots& other, const Mat3& cb_op) {
  for (const int order : fraction_orders) {
    Tally& tally = by_order_.at(order - 2);
    const Tally& more = other.by_order_.at(order - 2);
    for (const int fraction : fractions_of(order))
      tally.inner.at(fraction_number(reindexed(numerators_of(fraction, order), cb_op), order)) +=
          more.inner.at(fraction);
    tally.outer += more.outer;
    tally.inner_by_chance += more.inner_by_chance;
    tally.outer_by_chance += more.outer_by_chance;
    tally.counts += more.counts;
    tally.lattice_counts += more.lattice_counts;
  }
}

std::optional<Harmonic> FractionalSpots::harmonic() const {
  // Outer spots are a quarter of the lattice's own, and would be as many of a superlattice's.
  constexpr double largest_outer_ratio = 0.1;
  std::optional<Harmonic> found;
  double most_excess = 0;
  for (const int order : fraction_orders) {
    const Tally& tally = by_order_.at(order - 2);
    // A superlattice in two dimensions fills `order + 1` fractions, so the fullest are set aside.
    std::array counts = tally.inner;
    std::ranges::sort(counts, std::greater{});
    const double all = std::accumulate(counts.begin(), counts.end(), 0);
    const double others = std::accumulate(counts.begin() + order + 1, counts.end(), 0);
    const double others_share = 1 - (order + 1.0) / static_cast<double>(fractions_of(order).size());
    const double excess = all - tally.inner_by_chance;
    const bool is_on_all_axes =
        is_beyond_chance(others, others_share * tally.inner_by_chance) && 2 * others > others_share * all;
    const bool reaches_far_out = tally.outer - tally.outer_by_chance > largest_outer_ratio * excess &&
                                 is_beyond_chance(tally.outer, tally.outer_by_chance);
    if (!is_on_all_axes || reaches_far_out || excess <= most_excess) continue;
    most_excess = excess;
    // The harmonic's reflections pass through the Ewald sphere `order` times as slowly.
    const double per_share = tally.lattice_counts * order;
    found = {order, per_share > 0 ? tally.counts / per_share : 0};
  }
  return found;
}

bool remove_harmonic(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                     std::vector<ReciprocalSpot>& unindexed) {
  const std::optional<Harmonic> harmonic = FractionalSpots(fit, reciprocal_spots, unindexed).harmonic();
  if (!harmonic) return false;
  const float limit = inner_limit(fit, reciprocal_spots);
  std::erase_if(unindexed, [&](const ReciprocalSpot& spot) {
    return norm(spot.q) < limit && match_fraction(fit, spot, harmonic->order).fraction != 0;
  });
  return true;
}

bool is_part_of_superlattice(const LatticeFit& other, const LatticeFit& fit,
                             std::span<const ReciprocalSpot> unindexed) {
  // A twin domain covers a half or a third of a fraction's points, so it catches no more of a superlattice.
  constexpr double least_share_of_a_twin = 0.75;
  constexpr float same_volume_within = 0.2F;  // generous, since the alternative is a factor of 2
  const bool has_same_cell =
      std::fabs(std::fabs(determinant(other.a_matrix) / determinant(fit.a_matrix)) - 1) < same_volume_within;
  return std::ranges::any_of(fraction_orders, [&](int order) {
    std::array<int, 27> caught{};
    for (const IndexedSpot& spot : other.indexed)
      ++caught.at(match_fraction(fit, unindexed[spot.reciprocal_spot], order).fraction);
    auto* const fullest = std::ranges::max_element(caught.begin() + 1, caught.end());
    if (2 * *fullest <= std::ssize(other.indexed)) return false;
    const auto all_there = std::ranges::count_if(unindexed, [&](const ReciprocalSpot& spot) {
      return match_fraction(fit, spot, order).fraction == fullest - caught.begin();
    });
    return !has_same_cell || *fullest < least_share_of_a_twin * static_cast<double>(all_there);
  });
}

}  // namespace braggd
