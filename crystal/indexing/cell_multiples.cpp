#include "crystal/indexing/cell_multiples.hpp"

#include <algorithm>
#include <vector>

#include "crystal/rounding.hpp"
#include "crystal/vector_columns.hpp"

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

constexpr int largest_prime = 7;

/// How many indices leave each remainder. It works in floats, which divide eight at a time.
BRAGGD_VECTORISED std::array<int, largest_prime> count_remainders(const VectorColumns& indices,
                                                                  const Rule& rule) {
  const auto prime = static_cast<float>(rule.prime);
  const Vec3 weights = to_vector(rule.weights);
  std::uint64_t packed = 0;  // a byte for each remainder
  for (int i = 0; i < indices.size(); ++i) {
    const float sum = dot(indices[i], weights);
    const float whole_times = nearest_whole((sum + 0.5F) / prime - 0.5F);
    packed += std::uint64_t{1} << 8 * (static_cast<int>(sum - prime * whole_times) & 7);
  }
  std::array<int, largest_prime> counts{};
  for (int remainder = 0; remainder < largest_prime; ++remainder)
    counts.at(remainder) = static_cast<int>(packed >> 8 * remainder & 0xFFU);
  return counts;
}

struct Regularity {
  Rule rule;
  double strength{};  // 0 if as many spots have that remainder as chance gives, 1 if all have
};

/// The strongest rule that leaves a remainder of 0, or else any other.
Regularity strongest_regularity(const LatticeFit& fit, bool through_origin) {
  static const std::vector<Rule> rules = rules_for({2, 3, 5, largest_prime});
  std::vector<Vec3> sample;
  for (const IndexedSpot& spot : even_sample(fit.indexed, 64)) sample.push_back(to_vector(spot.index));
  const VectorColumns indices(sample);
  Regularity strongest;
  for (const Rule& rule : rules) {
    std::array<int, largest_prime> counts = count_remainders(indices, rule);
    const int* commonest =
        through_origin ? counts.data() : std::max_element(counts.data() + 1, counts.data() + rule.prime);
    const double strength =
        (static_cast<double>(*commonest * rule.prime) / static_cast<double>(sample.size()) - 1) /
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

std::optional<Mat3> larger_cell(const LatticeFit& fit, std::span<const Observation> observations) {
  static const std::vector<Rule> rules = rules_for({2, 3});
  constexpr float tolerance = 0.08F;
  const Mat3 axes = dual(fit.a_matrix);
  std::vector<Vec3> between;
  for (const Observation& observation : observations) {
    const Vec3 index = project(axes, shifted_q(observation, fit.shift_px));
    if (!is_whole(index, 0.2F)) between.push_back(index);
  }

  std::optional<Mat3> best;
  auto most = static_cast<std::ptrdiff_t>(3 + fit.indexed.size() / 8);
  for (const Rule& rule : rules) {
    const Vec3 step = to_vector(rule.weights) / static_cast<float>(rule.prime);
    const auto count = std::ranges::count_if(between, [&](Vec3 index) {
      return is_whole(index - step, tolerance) || is_whole(index + step, tolerance);
    });
    if (count > most) {
      most = count;
      best = dual(with_point_at(fit.a_matrix, rule));
    }
  }
  return best;
}

}  // namespace braggd
