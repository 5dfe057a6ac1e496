#include "crystal/finishing/frame_effects.hpp"

#include <algorithm>
#include <cmath>

#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/runs.hpp"
#include "support/vector.hpp"

namespace braggd {
namespace {

struct ScatterSums {
  double count{}, weights{}, sum{}, squares{};

  void add(double value, double weight) {
    count += 1;
    weights += weight;
    sum += weight * value;
    squares += weight * square(value);
  }
  [[nodiscard]] ScatterSums plus(const ScatterSums& other, double sign) const {
    return {count + sign * other.count, weights + sign * other.weights, sum + sign * other.sum,
            squares + sign * other.squares};
  }
  [[nodiscard]] double mean() const { return sum / weights; }
  /// From the scatter of the values, of which there must be two.
  [[nodiscard]] double variance_of_mean() const {
    return std::max(squares - sum * mean(), 0.0) / ((count - 1) * weights);
  }
};

/// The variance of the true intensities in each shell: that of the merged ones, less their errors'.
/// Reflections that were seen only on very weak frames would swamp it, so those whose errors exceed it count
/// for little.
std::array<double, BlockSample::shells> true_variances(const BlockSample& sample) {
  constexpr double least_share = 0.05;  // of the merged variance; keeps a shell of noise positive
  std::array<std::vector<BlockSample::Unique>, BlockSample::shells> by_shell;
  for (const BlockSample::Unique& unique : sample.uniques) by_shell.at(unique.shell).push_back(unique);
  std::array<double, BlockSample::shells> variances{};
  std::ranges::transform(by_shell, variances.begin(), [](const std::vector<BlockSample::Unique>& shell) {
    if (shell.empty()) return 0.0;
    // In Wilson's distribution, the upper quartile is a little more than the standard deviation.
    const double rough = square(quantile(shell, 0.75, [](const auto& each) { return std::fabs(each.mean); }));
    ScatterSums means;
    double errors = 0;
    for (const BlockSample::Unique& unique : shell) {
      const double weight = 1 / square(1 + square<double>(unique.sigma) / rough);
      means.add(unique.mean, weight);
      errors += weight * square<double>(unique.sigma);
    }
    const double merged = means.squares / means.weights - square(means.mean());
    return std::max(merged - errors / means.weights, least_share * merged);
  });
  return variances;
}

struct EffectSums {
  struct Shell {
    double count{}, with{}, without{};  // the variances of the reflections' means, with and without the block
  };
  std::array<Shell, BlockSample::shells> shells{};
  ScatterSums harm;

  void add(int shell, const ScatterSums& with, const ScatterSums& without) {
    if (without.count < 2) return;
    Shell& own = shells.at(shell);
    own.count += 1;
    own.with += with.variance_of_mean();
    own.without += without.variance_of_mean();
    harm.add((with.variance_of_mean() - without.variance_of_mean()) * without.weights, 1);
  }

  [[nodiscard]] BlockEffect effect(std::span<const double> true_variance) const {
    constexpr double fewest_reflections = 20;  // with fewer, the standard error is itself too uncertain
    if (harm.count < fewest_reflections) return {};
    double change = 0;
    for (std::size_t shell = 0; shell < shells.size(); ++shell) {
      const auto [count, with, without] = shells.at(shell);
      const double signal = count * true_variance[shell];
      // A half set's mean has twice the variance of the whole set's.
      if (signal > 0) change += count * (signal / (signal + 2 * with) - signal / (signal + 2 * without));
    }
    const double error = std::sqrt(harm.variance_of_mean());
    return {change / harm.count, error > 0 ? harm.mean() / error : 0};
  }
};

}  // namespace

std::vector<BlockEffect> block_effects(const BlockSample& sample, const std::vector<bool>& kept,
                                       Weighting weighting) {
  using Measurement = BlockSample::Measurement;
  std::vector<EffectSums> sums(kept.size());
  std::vector<std::pair<int, ScatterSums>> parts;  // one reflection's, by block
  for (const BlockSample::Unique& unique : sample.uniques) {
    ScatterSums all_kept;
    parts.clear();
    for_each_run(sample.of(unique), &Measurement::block, [&](std::span<const Measurement> run) {
      ScatterSums part;
      for (const Measurement& each : run)
        part.add(each.intensity - unique.mean, weighting == Weighting::equal ? 1 : each.weight);
      parts.emplace_back(run.front().block, part);
      if (kept[run.front().block]) all_kept = all_kept.plus(part, 1);
    });
    for (const auto& [block, part] : parts)
      sums[block].add(unique.shell, kept[block] ? all_kept : all_kept.plus(part, 1),
                      kept[block] ? all_kept.plus(part, -1) : all_kept);
  }
  const auto true_variance = true_variances(sample);
  std::vector<BlockEffect> effects(sums.size());
  std::ranges::transform(sums, effects.begin(),
                         [&](const EffectSums& each) { return each.effect(true_variance); });
  return effects;
}

}  // namespace braggd
