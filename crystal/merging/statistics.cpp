#include "crystal/merging/statistics.hpp"

#include <algorithm>

#include "crystal/scaling/consensus.hpp"
#include "model/random_bits.hpp"

namespace braggd {
namespace {

/// Equivalents' 1/d differ by rounding, and none must fall outside the first or the last shell.
constexpr double edge_margin = 1e-5;

class Correlation {
 public:
  void add(std::array<float, 2> pair) {
    const double x = pair[0];
    const double y = pair[1];
    count_ += 1;
    x_ += x;
    y_ += y;
    xx_ += x * x;
    xy_ += x * y;
    yy_ += y * y;
  }

  [[nodiscard]] std::optional<double> value() const {
    const double spread = (count_ * xx_ - x_ * x_) * (count_ * yy_ - y_ * y_);
    return count_ >= 3 && spread > 0 ? std::optional((count_ * xy_ - x_ * y_) / std::sqrt(spread))
                                     : std::nullopt;
  }

 private:
  double count_{}, x_{}, y_{}, xx_{}, xy_{}, yy_{};
};

/// The means of two equal halves, drawn at random, of those of one hand or, with -1, of all.
std::optional<std::array<float, 2>> halves_of(std::span<const Equivalent> equivalents, int hand,
                                              std::uint64_t seed) {
  const auto belongs = [&](const Equivalent& each) { return hand < 0 || each.hand == hand; };
  auto left = static_cast<std::uint64_t>(std::ranges::count_if(equivalents, belongs));
  if (left < 2) return std::nullopt;
  std::uint64_t wanted = (left + random_bits(seed, 0) % 2) / 2;
  std::array<WeightedSum, 2> halves{};
  for (const Equivalent& each : equivalents) {
    if (!belongs(each)) continue;
    const bool first = random_bits(seed, left) % left < wanted;
    --left;
    wanted -= first ? 1 : 0;
    halves.at(first ? 0 : 1).add(each.measurement.intensity, 1 / square(each.measurement.sigma));
  }
  return std::array{static_cast<float>(halves[0].mean()), static_cast<float>(halves[1].mean())};
}

}  // namespace

void StatisticsTable::add(float inverse_d, std::span<const Equivalent> equivalents, Intensity mean,
                          bool centric) {
  const std::uint64_t seed = random_bits(2, reflections_.size());
  Unique& unique = reflections_.emplace_back(
      Unique{inverse_d, static_cast<int>(equivalents.size()), mean.value / mean.sigma});
  reach_ = std::max(reach_, inverse_d);
  for (const Equivalent& each : equivalents) {
    unique.deviations += std::fabs(each.measurement.intensity - mean.value);
    unique.intensities += each.measurement.intensity;
  }
  unique.halves = halves_of(equivalents, -1, seed).value_or(unique.halves);
  if (centric) return;
  const auto plus = halves_of(equivalents, 0, seed + 1);
  const auto minus = halves_of(equivalents, 1, seed + 2);
  if (plus && minus) unique.anomalous_halves = {(*plus)[0] - (*minus)[0], (*plus)[1] - (*minus)[1]};
}

void StatisticsTable::finish(std::vector<float> possible) {
  std::ranges::stable_sort(reflections_, {}, &Unique::inverse_d);
  possible_ = std::move(possible);
  std::ranges::sort(possible_);
}

ShellStatistics StatisticsTable::shell(double from, double to) const {
  const std::span reflections(std::ranges::upper_bound(reflections_, from, {}, &Unique::inverse_d),
                              std::ranges::upper_bound(reflections_, to, {}, &Unique::inverse_d));
  ShellStatistics shell{.d_max = 1 / from, .d_min = 1 / to, .unique = std::ssize(reflections)};
  if (reflections.empty()) return shell;
  Correlation halves;
  Correlation anomalous;
  double sigmas = 0, intensities = 0, merge = 0, meas = 0, pim = 0;
  for (const Unique& unique : reflections) {
    shell.observations += unique.observations;
    sigmas += unique.i_over_sigma;
    if (unique.observations < 2) continue;
    intensities += unique.intensities;
    merge += unique.deviations;
    meas += unique.deviations * std::sqrt(unique.observations / (unique.observations - 1.0));
    pim += unique.deviations / std::sqrt(unique.observations - 1.0);
    halves.add(unique.halves);
    if (unique.anomalous_halves) anomalous.add(*unique.anomalous_halves);
  }
  const auto count = static_cast<double>(shell.unique);
  const auto possible = std::ranges::upper_bound(possible_, to) - std::ranges::upper_bound(possible_, from);
  shell.completeness = count / std::max(static_cast<double>(possible), count);
  shell.multiplicity = static_cast<double>(shell.observations) / count;
  shell.i_over_sigma = sigmas / count;
  if (intensities > 0) {
    shell.r_merge = merge / intensities;
    shell.r_meas = meas / intensities;
    shell.r_pim = pim / intensities;
  }
  shell.cc_half = halves.value();
  shell.cc_anomalous = anomalous.value();
  return shell;
}

/// One thin shell without signal, such as an ice ring, does not end the search.
template <class HasSignal>
double StatisticsTable::last_with_signal(HasSignal has_signal) const {
  constexpr std::size_t fewest_a_shell = 60;
  constexpr double thin_shells = 50;
  double limit = reflections_[std::min(fewest_a_shell, reflections_.size()) - 1].inverse_d;
  int misses = 0;
  double from = 0;
  for (auto next = reflections_.begin(); next != reflections_.end() && misses < 2;) {
    const std::ptrdiff_t left = reflections_.end() - next;
    const double wide_enough =
        left < static_cast<std::ptrdiff_t>(2 * fewest_a_shell) ? reach_ : next[fewest_a_shell].inverse_d;
    const double to = std::min<double>(
        std::max(std::sqrt(square(from) + square(reach_) / thin_shells), wide_enough), reach_);
    misses = has_signal(shell(from, to)) ? 0 : misses + 1;
    if (misses == 0) limit = to;
    from = to;
    next = std::ranges::upper_bound(reflections_, to, {}, &Unique::inverse_d);
  }
  return 1 / limit;
}

double StatisticsTable::resolution() const {
  constexpr std::int64_t fewest_repeats = 50;
  return last_with_signal([](const ShellStatistics& shell) {
    const bool repeated = shell.cc_half && shell.observations - shell.unique >= fewest_repeats;
    return repeated ? *shell.cc_half > 0.3 : shell.i_over_sigma > 1;
  });
}

double StatisticsTable::resolution_at(double sigmas) const {
  return last_with_signal([&](const ShellStatistics& shell) { return shell.i_over_sigma > sigmas; });
}

Statistics StatisticsTable::statistics() const {
  constexpr int shells = 10;
  const double lowest = reflections_.front().inverse_d * (1 - edge_margin);
  const double highest = reach_ * (1 + edge_margin);
  Statistics statistics{shell(lowest, highest), shell(lowest, (1 + edge_margin) / resolution())};
  // Equal steps in 1/d^2 give the strong low-resolution data more than one line.
  const auto edge = [&](int i) {
    return std::sqrt(std::lerp(square(lowest), square(highest), static_cast<double>(i) / shells));
  };
  for (int i = 0; i < shells; ++i) statistics.shells.push_back(shell(edge(i), edge(i + 1)));
  return statistics;
}

}  // namespace braggd
