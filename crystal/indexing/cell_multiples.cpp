#include "crystal/indexing/cell_multiples.hpp"

#include <algorithm>
#include <vector>

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd {
namespace {

/// The remainders that a rule may leave. The origin always leaves 0.
enum class RuleRemainder { zero, non_zero };

/// A reflection condition on the remainder of dot(weights, hkl) modulo a prime. The first non-zero weight is
/// 1, because multiples of the weights give the same condition.
struct CongruenceRule {
  Miller weights;
  int prime{};
};

std::vector<CongruenceRule> rules_for(std::initializer_list<int> primes) {
  std::vector<CongruenceRule> rules;
  for (const int prime : primes) {
    rules.push_back({{0, 0, 1}, prime});
    for (int i = 0; i < prime; ++i) {
      rules.push_back({{0, 1, i}, prime});
      for (int j = 0; j < prime; ++j) rules.push_back({{1, i, j}, prime});
    }
  }
  return rules;
}

/// Adds a lattice point at the fractional coordinates `weights / prime`, and returns a basis of the denser
/// lattice. The basis may be direct or reciprocal.
Mat3 with_point_at(Mat3 basis, const CongruenceRule& rule) {
  const Vec3 point = basis * to_vector(rule.weights) / static_cast<float>(rule.prime);
  if (rule.weights.h == 1) return {point, basis.b, basis.c};
  if (rule.weights.k == 1) return {basis.a, point, basis.c};
  return {basis.a, basis.b, point};
}

/// Counts the indices that leave this remainder under the rule. It works in floats so that the loop
/// vectorises.
BRAGGD_VECTORISED int count_with_remainder(const VectorColumns& indices, const CongruenceRule& rule,
                                           int remainder) {
  const float per_prime = 1 / static_cast<float>(rule.prime);
  const Vec3 weights = to_vector(rule.weights);
  int count = 0;
  for (int i = 0; i < indices.size(); ++i) {
    const float quotient = (dot(indices[i], weights) - static_cast<float>(remainder)) * per_prime;
    count += std::fabs(quotient - nearest_whole(quotient)) < per_prime / 2 ? 1 : 0;
  }
  return count;
}

/// Counts the fractional indices that lie at plus or minus `step` from a lattice point.
BRAGGD_VECTORISED int count_a_step_off(const VectorColumns& indices, Vec3 step) {
  constexpr float tolerance = 0.08F;  // in each index: just under half of the gap between 1/3 and 1/2
  const auto largest_miss = [](Vec3 index) {
    const Vec3 miss = index - nearest_whole(index);
    return std::max(std::max(std::fabs(miss.x), std::fabs(miss.y)), std::fabs(miss.z));
  };
  int count = 0;
  for (int i = 0; i < indices.size(); ++i)
    count += std::min(largest_miss(indices[i] - step), largest_miss(indices[i] + step)) < tolerance ? 1 : 0;
  return count;
}

struct StrongestRule {
  CongruenceRule rule;
  double strength{};  // 0 if the rule holds as often as by chance, 1 if it holds for every spot
};

/// The rule under which the most indexed spots, beyond chance, share one remainder of the wanted kind.
StrongestRule strongest_rule(const LatticeFit& fit, RuleRemainder wanted) {
  const bool through_origin = wanted == RuleRemainder::zero;
  // Every rule is tried on every spot of the sample. This many fix a rule's strength to about 1/8 or better.
  constexpr std::size_t sampled_spots = 64;
  static const std::vector<CongruenceRule> rules = rules_for({2, 3, 5, 7});
  std::vector<Vec3> sample;
  for (const IndexedSpot& spot : even_sample(fit.indexed, sampled_spots))
    sample.push_back(to_vector(spot.index));
  const VectorColumns indices(sample);
  StrongestRule strongest;
  for (const CongruenceRule& rule : rules) {
    int commonest = 0;
    for (int remainder = through_origin ? 0 : 1; remainder < (through_origin ? 1 : rule.prime); ++remainder)
      commonest = std::max(commonest, count_with_remainder(indices, rule, remainder));
    const double strength =
        (static_cast<double>(commonest * rule.prime) / static_cast<double>(sample.size()) - 1) /
        (rule.prime - 1);
    if (strength > strongest.strength) strongest = {rule, strength};
  }
  return strongest;
}

}  // namespace

std::optional<Mat3> smaller_cell(const LatticeFit& fit) {
  constexpr std::size_t fewest_to_tell = 20;  // fewer spots obey some rule by chance
  if (fit.indexed.size() < fewest_to_tell) return std::nullopt;
  // Two equal twin domains on a common supercell give a strength of a half, so the limit lies a little lower.
  constexpr double least_strength = 0.42;
  const StrongestRule found = strongest_rule(fit, RuleRemainder::zero);
  return found.strength > least_strength ? std::optional(with_point_at(dual(fit.a_matrix), found.rule))
                                         : std::nullopt;
}

bool misses_the_origin(const LatticeFit& fit) {
  // The rule must be at least halfway from chance to certainty, and clear of the noise. For n random spots,
  // the standard deviation of a strength is at most 1 / sqrt(n).
  constexpr double least_strength = 0.5;
  constexpr int noise_sigmas = 4;
  const double by_chance = noise_sigmas / std::sqrt(fit.indexed.size());
  return strongest_rule(fit, RuleRemainder::non_zero).strength > std::max(least_strength, by_chance);
}

std::optional<Mat3> larger_cell(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  // A spot counts as indexed if every index is this close to a whole number. It is well short of a third.
  constexpr float indexed_tolerance = 0.2F;
  static const std::vector<CongruenceRule> rules = rules_for({2, 3});
  const Mat3 axes = dual(fit.a_matrix);
  std::vector<Vec3> fractional_indices;
  for (const ReciprocalSpot& reciprocal_spot : reciprocal_spots) {
    const Vec3 index = project(axes, shifted_q(reciprocal_spot, fit.shift_px));
    if (!is_whole(index, indexed_tolerance)) fractional_indices.push_back(index);
  }

  // A larger cell must explain more than a few extra spots, plus one for every so many indexed spots.
  // Empirical: lower limits take stray spots for a superlattice, and higher limits miss a weak superlattice.
  constexpr std::size_t chance_spots = 3;
  constexpr std::size_t indexed_per_extra_spot = 8;
  std::optional<Mat3> best;
  auto most = static_cast<int>(chance_spots + fit.indexed.size() / indexed_per_extra_spot);
  const VectorColumns indices(fractional_indices);
  for (const CongruenceRule& rule : rules) {
    const int count = count_a_step_off(indices, to_vector(rule.weights) / static_cast<float>(rule.prime));
    if (count > most) {
      most = count;
      best = dual(with_point_at(fit.a_matrix, rule));
    }
  }
  return best;
}

}  // namespace braggd
