// The expectation step of a lattice's fit, which compares every spot with its nearest lattice point. It takes
// the spots in packs of `Size`.
#pragma once

#include <algorithm>
#include <span>

#include "crystal/lattice/spread.hpp"
#include "crystal/numerics/exponential.hpp"
#include "crystal/numerics/log_sum.hpp"
#include "crystal/numerics/packs.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {

/// The alignment lets a GPU's thread load four floats at once.
template <int Size>
struct alignas(std::max(4, Size) * sizeof(float)) SpotPack {
  Vec3Pack<Size> q, ray, travel, per_fast_px, per_slow_px;

  BRAGGD_INLINE ReciprocalSpot operator[](int slot) const {
    return {q[slot], ray[slot], travel[slot], per_fast_px[slot], per_slow_px[slot]};
  }
};

/// The fields of SpotMatch.
template <int Size>
struct alignas(std::max(4, Size) * sizeof(float)) MatchPack {
  Vec3Pack<Size> index;
  FloatPack<Size> odds;
};

template <int Size>
struct MixtureSpots {
  int count{};
  const SpotPack<Size>* packs{};
  MatchPack<Size>* matches{};  // from the latest pass
};

/// The last spot fills any slots that are left over.
template <int Size>
void pack_spots(std::span<const ReciprocalSpot> spots, SpotPack<Size>* packs) {
  const int count = static_cast<int>(spots.size());
  for (int i = 0; i < divide_up(count, Size) * Size; ++i) {
    const ReciprocalSpot& spot = spots[std::min(i, count - 1)];
    SpotPack<Size>& pack = packs[i / Size];
    pack.q.set(i % Size, spot.q);
    pack.ray.set(i % Size, spot.ray);
    pack.travel.set(i % Size, spot.travel);
    pack.per_fast_px.set(i % Size, spot.per_fast_px);
    pack.per_slow_px.set(i % Size, spot.per_slow_px);
  }
}

template <int Size>
std::vector<SpotMatch> unpack_matches(const MatchPack<Size>* packs, int count) {
  std::vector<SpotMatch> matches(count);
  for (int i = 0; i < count; ++i)
    matches[i] = {packs[i / Size].index[i % Size], packs[i / Size].odds[i % Size]};
  return matches;
}

template <int Size>
struct ResidualPack {
  Vec3Pack<Size> residual;        // the lattice point less the spot
  SymmetricPack<Size> precision;  // the inverse of the residual's covariance
  FloatPack<Size> chi_squared;
  FloatPack<Size> best_odds;  // the odds of a spot that lies exactly on the lattice point
  FloatPack<Size> weight;     // the probability that the spot belongs to the lattice
};

/// Sets the indices, and all of `residuals` but the weights.
template <int Size>
BRAGGD_INLINE void match_pack(const SpotPack<Size>& spots, const MixtureModel& model, const Mat3& axes,
                              MatchPack<Size>& matches, ResidualPack<Size>& residuals) {
  constexpr float gaussian_norm = 15.7496F;  // (2 pi)^1.5
  const float reciprocal_volume = std::fabs(determinant(model.a_matrix));
  for (int slot = 0; slot < Size; ++slot) {
    ReciprocalSpot spot = spots[slot];  // GCC 12 vectorises the loop only if this is not const
    const Vec3 q = shifted_q(spot, model.shift_px);
    const Vec3 index = nearest_whole(project(axes, q));
    const Vec3 residual = model.a_matrix * index - q;
    const Mat3 covariance = residual_covariance(model.spread, spot);
    const Mat3 precision = dual(covariance);
    const float best_odds = reciprocal_volume / (gaussian_norm * std::sqrt(determinant(covariance)));
    matches.index.set(slot, index);
    residuals.residual.set(slot, residual);
    residuals.precision.set(slot, precision);
    residuals.chi_squared.set(slot, dot(residual, precision * residual));
    // The origin is on every lattice, so a spot that is nearest to it is a stray.
    residuals.best_odds.set(slot, dot(index, index) > 0 ? best_odds : 0);
  }
}

/// Sets the odds and the weights, and returns the likelihood. Only the first `used` slots count.
template <int Size>
BRAGGD_INLINE double weigh_pack(int used, float lattice_fraction, MatchPack<Size>& matches,
                                ResidualPack<Size>& residuals) {
  // Beyond this, a spot's odds are taken as 0. The Gaussian has fallen to exp(-40), and would soon underflow.
  constexpr float hopeless_chi_squared = 80;
  // Spots with less weight than this are strays, and are left out of the sums.
  constexpr float negligible_weight = 1e-3F;
  FloatPack<Size> gaussian, likelihood;
  BRAGGD_SLOTWISE
  for (int slot = 0; slot < Size; ++slot) gaussian.set(slot, exp_of_minus(residuals.chi_squared[slot] / 2));
  BRAGGD_SLOTWISE
  for (int slot = 0; slot < Size; ++slot) {
    const float near_odds = residuals.best_odds[slot] * gaussian[slot];
    const float odds = residuals.chi_squared[slot] < hopeless_chi_squared ? near_odds : 0;
    likelihood.set(slot, lattice_fraction * odds + 1 - lattice_fraction);
    const float weight = lattice_fraction * odds / likelihood[slot];
    matches.odds.set(slot, odds);
    residuals.weight.set(slot, weight > negligible_weight ? weight : 0);
  }
  for (int slot = used; slot < Size; ++slot) {
    residuals.weight.set(slot, 0);
    likelihood.set(slot, 1);
  }
  double product = 1;
  for (int slot = 0; slot < Size; ++slot) product *= likelihood[slot];
  return product;
}

/// The observed and the expected scatter along the direction of one variance of a Spread.
template <int Size>
struct VarianceBalance {
  FloatPack<Size> seen, expected;

  BRAGGD_INLINE void add(int slot, Vec3 direction, const Mat3& weighted_precision, Vec3 weighted_residual,
                         float weight) {
    add_to(seen, slot, weight * square(dot(direction, weighted_residual)));
    add_to(expected, slot, dot(direction, weighted_precision * direction));
  }
};

/// The sums of one pass over the spots, each of which is weighted by the probability that it belongs to the
/// lattice. The first are those of NormalEquations::add. A spot's `changes` matrix is its weighted precision
/// times three columns: the change of q per fast pixel, the change per slow pixel, and the residual.
template <int Size>
struct MixtureSums {
  SymmetricPack<Size> hh, kh, kk, lh, lk, ll;  // the precision, times these indices
  Mat3Pack<Size> h, k, l;                      // the changes, times this index
  Vec3Pack<Size> fast, slow;                   // the changes, along each shift's change of q
  VarianceBalance<Size> position, size, mosaic, bandwidth;
  FloatPack<Size> spots;  // the sum of the weights
  FloatPack<Size> log_likelihood;

  BRAGGD_INLINE void add_equations(int slot, const ReciprocalSpot& spot, Vec3 index, Vec3 residual,
                                   const Mat3& precision) {
    add_to(hh, slot, precision * (index.x * index.x));
    add_to(kh, slot, precision * (index.y * index.x));
    add_to(kk, slot, precision * (index.y * index.y));
    add_to(lh, slot, precision * (index.z * index.x));
    add_to(lk, slot, precision * (index.z * index.y));
    add_to(ll, slot, precision * (index.z * index.z));
    const Mat3 changes = precision * Mat3{spot.per_fast_px, spot.per_slow_px, residual};
    add_to(h, slot, changes * index.x);
    add_to(k, slot, changes * index.y);
    add_to(l, slot, changes * index.z);
    add_to(fast, slot, project(changes, spot.per_fast_px));
    add_to(slow, slot, project(changes, spot.per_slow_px));
  }
};

template <int Size>
BRAGGD_INLINE void add_pack(const SpotPack<Size>& spots, const MatchPack<Size>& matches,
                            const ResidualPack<Size>& residuals, MixtureSums<Size>& sums) {
  for (int slot = 0; slot < Size; ++slot) {
    ReciprocalSpot spot = spots[slot];  // not const, as in `match_pack`
    const float weight = residuals.weight[slot];
    const Vec3 weighted_residual = residuals.precision[slot] * residuals.residual[slot];
    const Mat3 precision = residuals.precision[slot] * weight;
    sums.add_equations(slot, spot, matches.index[slot], residuals.residual[slot], precision);
    add_to(sums.position.seen, slot, weight * dot(weighted_residual, weighted_residual));
    add_to(sums.position.expected, slot, precision.a.x + precision.b.y + precision.c.z);
    sums.size.add(slot, spot.ray, precision, weighted_residual, weight);
    sums.mosaic.add(slot, mosaic_direction(spot.q, spot.ray), precision, weighted_residual, weight);
    sums.bandwidth.add(slot, spot.q, precision, weighted_residual, weight);
    add_to(sums.spots, slot, weight);
  }
}

/// One pass over the spots. The team shares `totals`.
template <class Team, int Size>
BRAGGD_HD void weigh_spots(MixtureSpots<Size> spots, const MixtureModel model, MixtureSums<1>& totals) {
  const Mat3 axes = dual(model.a_matrix);
  MixtureSums<Size> sums;
  LogSum log_likelihood;
  for (int i = Team::rank(); i * Size < spots.count; i += Team::size) {
    const SpotPack<Size> pack = spots.packs[i];
    MatchPack<Size> matches;
    ResidualPack<Size> residuals;
    match_pack(pack, model, axes, matches, residuals);
    log_likelihood.add_log_of(
        weigh_pack(std::clamp(spots.count - i * Size, 1, Size), model.lattice_fraction, matches, residuals));
    add_pack(pack, matches, residuals, sums);
    spots.matches[i] = matches;
  }
  sums.log_likelihood.set(0, static_cast<float>(log_likelihood.value()));
  Team::sum_each(sum_of_slots(sums), totals);
}

}  // namespace braggd
