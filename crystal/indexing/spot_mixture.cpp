#include "crystal/indexing/spot_mixture.hpp"

#include "crystal/numerics/log_sum.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// Beyond this, a spot's odds are taken as 0. The Gaussian has fallen to exp(-40), and would soon underflow.
constexpr float hopeless_chi_squared = 80;

struct PackMatches {
  Vec3Pack residual;   // the lattice point less the spot
  Mat3Pack precision;  // the inverse of the residual's covariance
  FloatPack chi_squared;
  FloatPack best_odds;  // the odds of a spot that lies exactly on the lattice point
  FloatPack weight;
};

BRAGGD_VECTORISED void match_pack(SpotMixture::Pack& __restrict spots, const LatticeFit& fit,
                                  const Mat3& axes, PackMatches& __restrict matches) {
  constexpr float gaussian_norm = 15.7496F;  // (2 pi)^1.5
  const float reciprocal_volume = std::fabs(determinant(fit.a_matrix));
  for (int slot = 0; slot < pack_size; ++slot) {
    const ReciprocalSpot reciprocal_spot = spots[slot];
    const Vec3 q = shifted_q(reciprocal_spot, fit.shift_px);
    const Vec3 index = nearest_whole(project(axes, q));
    const Vec3 residual = fit.a_matrix * index - q;
    const Mat3 covariance = residual_covariance(fit.spread, reciprocal_spot);
    const Mat3 precision = dual(covariance);
    const float best_odds = reciprocal_volume / (gaussian_norm * std::sqrt(determinant(covariance)));
    spots.index.set(slot, index);
    matches.residual.set(slot, residual);
    matches.precision.set(slot, precision);
    matches.chi_squared.set(slot, dot(residual, precision * residual));
    // The origin is on every lattice, so a spot that is nearest to it is a stray.
    matches.best_odds.set(slot, dot(index, index) > 0 ? best_odds : 0);
  }
}

/// Sets the odds and weights. Only the first `used` slots count.
void weigh_pack(SpotMixture::Pack& __restrict spots, int used, float lattice_fraction,
                PackMatches& __restrict matches, LogSum& log_likelihood) {
  // Spots with less weight than this are strays, and are left out of the sums.
  constexpr float negligible_weight = 1e-3F;
  using Slots = Eigen::Array<float, pack_size, 1>;
  const Eigen::Map<const Slots> chi_squared(matches.chi_squared.slots.data());
  const Slots gaussian = (chi_squared.min(hopeless_chi_squared) * -0.5F).exp();
  Slots likelihood;
  for (int slot = 0; slot < pack_size; ++slot) {
    const float near_odds = matches.best_odds[slot] * gaussian[slot];
    const float odds = chi_squared[slot] < hopeless_chi_squared ? near_odds : 0;
    likelihood[slot] = lattice_fraction * odds + 1 - lattice_fraction;
    const float weight = lattice_fraction * odds / likelihood[slot];
    spots.odds.set(slot, odds);
    matches.weight.set(slot, weight > negligible_weight ? weight : 0);
  }
  for (int slot = used; slot < pack_size; ++slot) {
    matches.weight.set(slot, 0);
    likelihood[slot] = 1;
  }
  log_likelihood.add_log_of(likelihood.cast<double>().prod());
}

struct BalancePack {
  FloatPack seen, expected;

  void add(int slot, Vec3 direction, const Mat3& weighted_precision, Vec3 weighted_residual, float weight) {
    add_to(seen, slot, weight * square(dot(direction, weighted_residual)));
    add_to(expected, slot, dot(direction, weighted_precision * direction));
  }
  [[nodiscard]] VarianceBalance total() const { return {seen.total(), expected.total()}; }
};

/// The sums of NormalEquations::add, for eight spots at once. A spot's `changes` matrix is its weighted
/// precision times three columns: the change of q per fast pixel, the change per slow pixel, and the
/// residual.
struct PackSums {
  Mat3Pack hh, kh, kk, lh, lk, ll;  // the precision, times these indices
  Mat3Pack h, k, l;                 // the changes, times this index
  Vec3Pack fast, slow;              // the changes, along each shift's change of q
  BalancePack position, size, mosaic, bandwidth;
  FloatPack spots;

  void add_equations(int slot, const ReciprocalSpot& spot, Vec3 index, Vec3 residual, const Mat3& precision) {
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

  [[nodiscard]] FitEquations equations() const {
    FitEquations total;
    const std::array blocks{&hh, &kh, &kk, &lh, &lk, &ll};
    const std::array by_index{&h, &k, &l};
    for (Eigen::Index i = 0, block = 0; i < 3; ++i) {
      for (Eigen::Index j = 0; j <= i; ++j)
        total.normal.block<3, 3>(3 * i, 3 * j) = to_eigen(blocks.at(block++)->total());
      const Eigen::Matrix3d changes = to_eigen(by_index.at(i)->total());
      total.normal.block<2, 3>(9, 3 * i) = -changes.leftCols<2>().transpose();
      total.gradient.segment<3>(3 * i) = changes.col(2);
    }
    const Vec3 along_fast = fast.total();
    const Vec3 along_slow = slow.total();
    total.normal.block<2, 2>(9, 9) << along_fast.x, along_fast.y, along_slow.x, along_slow.y;
    total.gradient.tail<2>() << -along_fast.z, -along_slow.z;
    return total;
  }
};

BRAGGD_VECTORISED void add_pack(const SpotMixture::Pack& __restrict spots,
                                const PackMatches& __restrict matches, PackSums& __restrict sums) {
  for (int slot = 0; slot < pack_size; ++slot) {
    const ReciprocalSpot spot = spots[slot];
    const float weight = matches.weight[slot];
    const Vec3 weighted_residual = matches.precision[slot] * matches.residual[slot];
    const Mat3 precision = matches.precision[slot] * weight;
    sums.add_equations(slot, spot, spots.index[slot], matches.residual[slot], precision);
    add_to(sums.position.seen, slot, weight * dot(weighted_residual, weighted_residual));
    add_to(sums.position.expected, slot, precision.a.x + precision.b.y + precision.c.z);
    sums.size.add(slot, spot.ray, precision, weighted_residual, weight);
    sums.mosaic.add(slot, mosaic_direction(spot.q, spot.ray), precision, weighted_residual, weight);
    sums.bandwidth.add(slot, spot.q, precision, weighted_residual, weight);
    add_to(sums.spots, slot, weight);
  }
}

}  // namespace

SpotMixture::SpotMixture(std::span<const ReciprocalSpot> reciprocal_spots)
    : size_(static_cast<int>(reciprocal_spots.size())), packs_(divide_up(size_, pack_size)) {
  for (int i = 0; i < std::ssize(packs_) * pack_size; ++i) {
    const ReciprocalSpot& reciprocal_spot = reciprocal_spots[std::min(i, size_ - 1)];
    Pack& pack = packs_[i / pack_size];
    pack.q.set(i % pack_size, reciprocal_spot.q);
    pack.ray.set(i % pack_size, reciprocal_spot.ray);
    pack.travel.set(i % pack_size, reciprocal_spot.travel);
    pack.per_fast_px.set(i % pack_size, reciprocal_spot.per_fast_px);
    pack.per_slow_px.set(i % pack_size, reciprocal_spot.per_slow_px);
  }
}

MixtureSums SpotMixture::weigh(const LatticeFit& fit, float lattice_fraction) {
  const Mat3 axes = dual(fit.a_matrix);
  PackMatches matches;
  PackSums sums;
  LogSum log_likelihood;
  for (int i = 0; i < std::ssize(packs_); ++i) {
    match_pack(packs_[i], fit, axes, matches);
    weigh_pack(packs_[i], size_ - i * pack_size, lattice_fraction, matches, log_likelihood);
    add_pack(packs_[i], matches, sums);
  }
  return {.equations = sums.equations(),
          .position = sums.position.total(),
          .size = sums.size.total(),
          .mosaic = sums.mosaic.total(),
          .bandwidth = sums.bandwidth.total(),
          .spots = sums.spots.total(),
          .log_likelihood = log_likelihood.value()};
}

}  // namespace braggd
