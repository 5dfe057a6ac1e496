#include "crystal/indexing/plausibility.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/indexed_packs.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/log_sum.hpp"

namespace braggd {
namespace {

/// What a pack's spots say about each of three axes, if their residuals are Gaussian.
struct AxisTerms {
  Vec3Pack<cpu_pack_size> chi_squared, squared_normalisers;
};

BRAGGD_VECTORISED AxisTerms axis_terms(const Mat3 axes, const Spread spread,
                                       const IndexedPack& __restrict pack) {
  // A sigma, as a fraction of the planes' spacing. A spot that is less certain says nothing about the axis.
  constexpr float blurred = 0.22F;
  AxisTerms terms;
  for (int slot = 0; slot < cpu_pack_size; ++slot) {
    ReciprocalSpot spot{pack.q[slot], pack.ray[slot],
                        pack.travel[slot]};  // not const, so that GCC 12 vectorises
    const Mat3 covariance = residual_covariance(spread, spot);
    const auto add_axis = [&](Vec3 axis, auto& chi_squared, auto& squared_normaliser) {
      const float variance = dot(axis, covariance * axis);
      const float own = square(dot(axis, pack.residual[slot])) / variance;
      chi_squared.set(slot, variance > square(blurred) ? 0 : own);
      squared_normaliser.set(slot, variance > square(blurred) ? 1 : 2 * std::numbers::pi_v<float> * variance);
    };
    add_axis(axes.a, terms.chi_squared.x, terms.squared_normalisers.x);
    add_axis(axes.b, terms.chi_squared.y, terms.squared_normalisers.y);
    add_axis(axes.c, terms.chi_squared.z, terms.squared_normalisers.z);
  }
  return terms;
}

/// The log odds for the least certain of the three reduced axes. The total evidence can mislead: two true
/// axes put the spots on rods, which beats chance whatever the third axis is. A powder ring lies in a plane,
/// and so fits one axis by itself.
double weakest_axis_evidence(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  const Mat3 reduced = niggli_axes(dual(fit.a_matrix));
  std::array<double, 3> chi_squared{};
  std::array<LogSum, 3> log_normalisers;
  for_each_pack(fit, fit.indexed, reciprocal_spots, [&](const IndexedPack& pack) {
    const AxisTerms terms = axis_terms(reduced, fit.spread, pack);
    const auto add_axis = [&](int axis, const auto& own_chi_squared, const auto& squared_normalisers) {
      double product = 1;
      for (int slot = 0; slot < pack.used; ++slot) {
        chi_squared.at(axis) += own_chi_squared[slot];
        product *= squared_normalisers[slot];
      }
      log_normalisers.at(axis).add_log_of(product);
    };
    add_axis(0, terms.chi_squared.x, terms.squared_normalisers.x);
    add_axis(1, terms.chi_squared.y, terms.squared_normalisers.y);
    add_axis(2, terms.chi_squared.z, terms.squared_normalisers.z);
  });
  const auto evidence = [&](int i) { return -(chi_squared.at(i) + log_normalisers.at(i).value()) / 2; };
  return std::min({evidence(0), evidence(1), evidence(2)});
}

/// A pattern in the residuals is either real or due to chance. It falsifies a cell that the spots must
/// determine by themselves even if it is only suspected, but a known cell only if it is proved.
enum class Pattern { suspected, proved };

/// Whether neighbouring spots have similar residuals, large enough to falsify the cell. A split or mosaic
/// crystal has residuals that are as large, but random.
bool has_patterned_errors(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                          Pattern wanted) {
  // The r.m.s. residual over the r.m.s. |q|, which is about the relative error that it would cause in the
  // cell.
  constexpr float tolerable = 0.0025F;
  constexpr float proof_sigmas = 3;
  // The search for nearest neighbours takes time in proportion to the square of this number.
  constexpr std::size_t sampled_spots = 200;
  std::vector<std::pair<Vec3, Vec3>> misses;  // each spot's q, and its residual along the detector
  float lengths = 0;
  float total = 0;
  const std::vector<IndexedSpot> sample = even_sample(fit.indexed, sampled_spots);
  for (const PixelPosition miss : misses_within_panels(fit, sample, reciprocal_spots)) {
    const ReciprocalSpot& reciprocal_spot = reciprocal_spots[sample[misses.size()].reciprocal_spot];
    misses.emplace_back(reciprocal_spot.q,
                        reciprocal_spot.per_x_px * miss.x + reciprocal_spot.per_y_px * miss.y);
    lengths += dot(reciprocal_spot.q, reciprocal_spot.q);
    total += dot(misses.back().second, misses.back().second);
  }
  if (total < square(tolerable) * lengths) return false;

  float products = 0;
  float squared_products = 0;
  for (const auto& spot : misses) {
    const auto apart = [&](const auto& other) {
      return &other == &spot ? std::numeric_limits<float>::max() : norm(other.first - spot.first);
    };
    const float product = dot(spot.second, std::ranges::min_element(misses, {}, apart)->second);
    products += product;
    squared_products += square(product);
  }
  // Most products occur twice, because two spots are usually each other's nearest neighbours.
  const float by_chance = wanted == Pattern::proved ? proof_sigmas * std::sqrt(2 * squared_products) : 0;
  return products > std::max(square(tolerable) * lengths, by_chance);
}

/// Whether the fitted centroid error is too large to separate neighbouring lattice points. Such a blur fits
/// any scatter of spots near the beam, where the Ewald sphere is flat and can lie along a layer of the
/// lattice.
bool is_blurred(const LatticeFit& fit) {
  // A sigma, as a fraction of the closest planes' spacing: 3 sigma is almost halfway to the next plane.
  constexpr float widest = 0.15F;
  return std::sqrt(fit.spread.position_variance) * norm(niggli_axes(dual(fit.a_matrix)).c) > widest;
}

bool is_well_formed(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots, Pattern fatal) {
  return fit.evidence >= least_evidence && !is_blurred(fit) &&
         !has_patterned_errors(fit, reciprocal_spots, fatal);
}

}  // namespace

Conviction judge_known(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr double least_for_an_axis = 4;  // log odds; low, because the axis's length is known
  // The log odds that residuals of an eighth of the planes' spacing give.
  constexpr double sharp_evidence_per_spot = 0.7;
  if (!is_well_formed(fit, reciprocal_spots, Pattern::proved)) return Conviction::none;
  const double evidence = weakest_axis_evidence(fit, reciprocal_spots);
  if (!(evidence >= least_for_an_axis)) return Conviction::none;
  return evidence > sharp_evidence_per_spot * static_cast<double>(fit.indexed.size())
             ? Conviction::sharp
             : Conviction::convincing;
}

bool is_tight(const LatticeFit& fit) {
  // No search finds a lattice that fits more spots than this by luck.
  constexpr std::size_t most_spots_counted = 150;
  return fit.evidence >=
         least_evidence +
             tight_evidence_per_spot * static_cast<double>(std::min(fit.indexed.size(), most_spots_counted));
}

bool is_convincing_de_novo(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  // The relative sigma of the cell's volume. A cell that is less certain is of no use for telling crystals
  // apart.
  constexpr double vaguest_volume = 0.04;
  constexpr double freedom_of_an_axis = 16;  // the log of how many vectors a search can tell apart
  return volume_uncertainty(fit) < vaguest_volume &&
         weakest_axis_evidence(fit, reciprocal_spots) >= freedom_of_an_axis &&
         is_well_formed(fit, reciprocal_spots, Pattern::suspected) && !misses_the_origin(fit);
}

}  // namespace braggd
