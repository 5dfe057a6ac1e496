#include "crystal/indexing/split_lock.hpp"

#include <algorithm>
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// Whether the spots scatter about the lattice as widely as two resolved pieces would.
bool is_loose(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr float least_turn_rad = radians(0.15);  // half of the narrowest split that is reported
  constexpr double most_indexed = 0.85;            // a lattice indexes only one spot of each pair
  if (static_cast<double>(fit.indexed.size()) > most_indexed * static_cast<double>(reciprocal_spots.size()))
    return false;
  const Vec3 q = reciprocal_spots[reciprocal_spots.size() / 2].q;
  const Spread& spread = fit.spread;
  return spread.mosaic_variance + (spread.position_variance + spread.size_variance) / dot(q, q) >
         square(least_turn_rad);
}

/// The small rotation that takes a spot's nearest lattice point to the spot.
Vec3 turn_to_spot(const LatticeFit& fit, const Mat3& axes, const ReciprocalSpot& reciprocal_spot) {
  const Vec3 q = shifted_q(reciprocal_spot, fit.shift_px);
  return cross(fit.a_matrix * nearest_whole(project(axes, q)), q) * (1 / dot(q, q));
}

/// The axis along which the indexed spots' turns vary most, which is the axis of the split.
Vec3 axis_of_split(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr int power_iterations = 12;  // ample, if one axis stands out at all
  const Mat3 axes = dual(fit.a_matrix);
  Mat3 moments{};
  for (const IndexedSpot& spot : fit.indexed) {
    const Vec3 turn = turn_to_spot(fit, axes, reciprocal_spots[spot.reciprocal_spot]);
    moments = moments + outer(turn, turn);
  }
  Vec3 axis = std::ranges::max({moments.a, moments.b, moments.c}, {}, [](Vec3 each) { return norm(each); });
  for (int i = 0; i < power_iterations; ++i) axis = moments * unit(axis);
  return unit(axis);
}

/// Fits the spots that are turned the way of `side`, and then all the spots, starting from that narrower fit.
std::optional<LatticeFit> fit_one_side(const LatticeFit& fit, Vec3 side,
                                       std::span<const ReciprocalSpot> reciprocal_spots, FitPrior prior) {
  const Mat3 axes = dual(fit.a_matrix);
  std::vector<ReciprocalSpot> own(reciprocal_spots.begin(), reciprocal_spots.end());
  std::erase_if(own,
                [&](const ReciprocalSpot& each) { return !(dot(side, turn_to_spot(fit, axes, each)) > 0); });
  prior.turn_rad = any_lattice.turn_rad;
  const std::optional<LatticeFit> half = fit_lattice(fit.a_matrix, own, prior);
  return half ? fit_lattice(half->a_matrix, reciprocal_spots, prior, half->spread) : std::nullopt;
}

float axes_apart(const Mat3& first, const Mat3& second) {
  return norm(first.a - second.a) + norm(first.b - second.b) + norm(first.c - second.c);
}

}  // namespace

LatticeFit on_one_piece(LatticeFit fit, const Mat3& earlier, std::span<const ReciprocalSpot> reciprocal_spots,
                        const FitPrior& prior) {
  // A mosaic crystal's fit returns to where it was, and gains nothing. A piece of a split crystal gains
  // severalfold.
  constexpr double least_evidence_ratio = 1.2;
  if (fit.indexed.empty() || norm(reciprocal_spots.front().travel) == 0 || !is_loose(fit, reciprocal_spots))
    return fit;
  const Vec3 axis = axis_of_split(fit, reciprocal_spots);
  std::optional<LatticeFit> nearest;
  for (const Vec3 side : {axis, -axis}) {
    std::optional<LatticeFit> piece = fit_one_side(fit, side, reciprocal_spots, prior);
    if (!piece || piece->evidence < least_evidence_ratio * std::fabs(fit.evidence)) continue;
    if (!nearest || axes_apart(piece->a_matrix, earlier) < axes_apart(nearest->a_matrix, earlier))
      nearest = std::move(piece);
  }
  return nearest ? std::move(*nearest) : std::move(fit);
}

}  // namespace braggd
