#include "crystal/indexing/cell_multiples.hpp"

#include <algorithm>
#include <vector>

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd {
namespace {

/// A direction in the lattice modulo a prime. Its first component that is not 0 is 1.
struct Rule {
  Miller weights;
  int prime{};
};

std::vector<Rule> rules_for(std::initializer_list<int> primes) {
  std::vector<Rule> rules;
  for (const int prime : primes) {
    rules.push_back({{0, 0, 1}, prime});
    for (int i = 0; i < prime; ++i) {
      rules.push_back({{0, 1, i}, prime});
      for (int j = 0; j < prime; ++j) rules.push_back({{1, i, j}, prime});
    }
  }
  return rules;
}

/// The axes of the lattice that also has a point at `weights / prime`.
Mat3 with_point_at(Mat3 axes, const Rule& rule) {
  const Vec3 point = axes * to_vector(rule.weights) / static_cast<float>(rule.prime);
  if (rule.weights.h == 1) return {point, axes.b, axes.c};
  if (rule.weights.k == 1) return {axes.a, point, axes.c};
  return {axes.a, axes.b, point};
}

/// How many indices leave this remainder. It works in floats, which go eight at a time.
BRAGGD_VECTORISED int count_with_remainder(const VectorColumns& indices, const Rule& rule, int remainder) {
  const float per_prime = 1 / static_cast<float>(rule.prime);
  const Vec3 weights = to_vector(rule.weights);
  int count = 0;
  for (int i = 0; i < indices.size(); ++i) {
    const float quotient = (dot(indices[i], weights) - static_cast<float>(remainder)) * per_prime;
    count += std::fabs(quotient - nearest_whole(quotient)) < per_prime / 2 ? 1 : 0;
  }
  return count;
}

/// How many indices lie a step from a whole one, either way.
BRAGGD_VECTORISED int count_a_step_off(const VectorColumns& indices, Vec3 step) {
  constexpr float tolerance = 0.08F;
  const auto largest_miss = [](Vec3 index) {
    const Vec3 miss = index - nearest_whole(index);
    return std::max(std::max(std::fabs(miss.x), std::fabs(miss.y)), std::fabs(miss.z));
  };
  int count = 0;
  for (int i = 0; i < indices.size(); ++i)
    count += std::min(largest_miss(indices[i] - step), largest_miss(indices[i] + step)) < tolerance ? 1 : 0;
  return count;
}

struct Regularity {
  Rule rule;
  double strength{};  // 0 if as many spots have that remainder as chance gives, 1 if all have
};

/// The strongest rule that leaves a remainder of 0, or else any other.
Regularity strongest_regularity(const LatticeFit& fit, bool through_origin) {
  static const std::vector<Rule> rules = rules_for({2, 3, 5, 7});
  std::vector<Vec3> sample;
  for (const IndexedSpot& spot : even_sample(fit.indexed, 64)) sample.push_back(to_vector(spot.index));
  const VectorColumns indices(sample);
  Regularity strongest;
  for (const Rule& rule : rules) {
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
  constexpr std::size_t fewest_to_tell = 20;  // fewer obey some rule by chance
  if (fit.indexed.size() < fewest_to_tell) return std::nullopt;
  // Two equal twins on a common supercell give a half.
  const Regularity found = strongest_regularity(fit, true);
  return found.strength > 0.42 ? std::optional(with_point_at(dual(fit.a_matrix), found.rule)) : std::nullopt;
}

bool misses_the_origin(const LatticeFit& fit) {
  const double by_chance = 4 / std::sqrt(fit.indexed.size());
  return strongest_regularity(fit, false).strength > std::max(0.5, by_chance);
}

std::optional<Mat3> larger_cell(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  static const std::vector<Rule> rules = rules_for({2, 3});
  const Mat3 axes = dual(fit.a_matrix);
  std::vector<Vec3> between;
  for (const ReciprocalSpot& reciprocal_spot : reciprocal_spots) {
    const Vec3 index = project(axes, shifted_q(reciprocal_spot, fit.shift_px));
    if (!is_whole(index, 0.2F)) between.push_back(index);
  }

  std::optional<Mat3> best;
  auto most = static_cast<int>(3 + fit.indexed.size() / 8);
  const VectorColumns indices(between);
  for (const Rule& rule : rules) {
    const int count = count_a_step_off(indices, to_vector(rule.weights) / static_cast<float>(rule.prime));
    if (count > most) {
      most = count;
      best = dual(with_point_at(fit.a_matrix, rule));
    }
  }
  return best;
}

}  // namespace braggd
