#include "crystal/indexing/cell_multiples.hpp"

#include <algorithm>
#include <vector>

#include "crystal/rounding.hpp"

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

bool mostly_obey(std::span<const IndexedSpot> spots, const Rule& rule) {
  // Far fewer exceptions than chance would give; the fit of the smaller cell has the last word.
  const auto allowed =
      static_cast<std::size_t>(0.4 * static_cast<double>(spots.size()) * (1 - 1.0 / rule.prime));
  std::size_t exceptions = 0;
  for (const IndexedSpot& spot : spots) {
    const int sum =
        spot.index.h * rule.weights.h + spot.index.k * rule.weights.k + spot.index.l * rule.weights.l;
    if (sum % rule.prime != 0 && ++exceptions > allowed) return false;
  }
  return true;
}

}  // namespace

std::optional<Mat3> smaller_cell(const LatticeFit& fit) {
  static const std::vector<Rule> rules = rules_for({2, 3, 5, 7});
  // An even sample tells as much as thousands of spots.
  constexpr std::size_t sample_size = 64;
  std::vector<IndexedSpot> sample;
  for (std::size_t i = 0; i < fit.indexed.size();
       i += std::max<std::size_t>(fit.indexed.size() / sample_size, 1)) {
    sample.push_back(fit.indexed[i]);
  }
  const auto rule = std::ranges::find_if(rules, [&](const Rule& each) { return mostly_obey(sample, each); });
  if (rule == rules.end()) return std::nullopt;
  return with_point_at(dual(fit.a_matrix), *rule);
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
