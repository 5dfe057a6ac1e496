#include "crystal/merging/statistics.hpp"

#include <algorithm>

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

/// `halves` are in order of resolution.
std::optional<double> normalised_correlation(std::span<const std::array<float, 2>> halves) {
  constexpr std::size_t shell_size = 30;
  constexpr float strongest = 5;  // times the shell's mean: a few giants would decide alone
  const std::size_t shells = halves.size() / shell_size;
  Correlation correlation;
  for (std::size_t i = 0; i < shells; ++i) {
    const std::size_t first = i * halves.size() / shells;
    const std::span shell = halves.subspan(first, (i + 1) * halves.size() / shells - first);
    float sum = 0;
    for (const auto& [one, other] : shell) sum += std::fabs(one) + std::fabs(other);
    const float mean = sum / static_cast<float>(2 * shell.size());
    for (const auto& [one, other] : shell) {
      if (mean > 0) correlation.add({std::min(one / mean, strongest), std::min(other / mean, strongest)});
    }
  }
  return correlation.value();
}

}  // namespace

void StatisticsTable::add(float inverse_d, Intensity mean, const Agreement& agreement) {
  reflections_.push_back({agreement, inverse_d, mean.value / mean.sigma});
  reach_ = std::max(reach_, inverse_d);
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
  double sigmas = 0, intensities = 0, merge = 0, meas = 0, pim = 0, split = 0, both_halves = 0;
  for (const Unique& unique : reflections) {
    shell.observations += unique.observations;
    sigmas += unique.i_over_sigma;
    if (unique.observations < 2) continue;
    intensities += unique.intensities;
    merge += unique.deviations;
    const auto observations = static_cast<double>(unique.observations);
    meas += unique.deviations * std::sqrt(observations / (observations - 1));
    pim += unique.deviations / std::sqrt(observations - 1);
    if (!unique.halves) continue;
    halves.add(*unique.halves);
    split += std::fabs(unique.halves->front() - unique.halves->back());
    both_halves += unique.halves->front() + unique.halves->back();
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
  if (both_halves > 0) shell.r_split = std::numbers::sqrt2 * split / both_halves;
  if (shell.cc_half > 0) shell.cc_star = std::sqrt(2 * *shell.cc_half / (1 + *shell.cc_half));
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

/// Intensities fall with resolution whether or not they are indexed rightly, and that alone correlates the
/// half sets. So each is divided by the mean of its neighbours in resolution.
RepeatAgreement StatisticsTable::agreement(double noise_cc) const {
  constexpr std::size_t most_reflections = 1000;  // of the lowest resolution, where any signal is strongest
  constexpr std::size_t fewest_reflections = 30;
  constexpr double sure_sigmas = 2;
  std::vector<std::array<float, 2>> halves;
  for (const Unique& unique : reflections_) {
    if (unique.halves && halves.size() < most_reflections) halves.push_back(*unique.halves);
  }
  // The weakest data that are worth merging still have signal in the inner third of their reflections.
  halves.resize(std::min(halves.size(), std::max(halves.size() / 3, 5 * fewest_reflections)));
  RepeatAgreement agreement{.reflections = std::ssize(halves)};
  if (halves.size() >= fewest_reflections) agreement.cc = normalised_correlation(halves);
  if (!agreement.cc) {
    const std::size_t inner = std::min(reflections_.size(), 5 * fewest_reflections);
    if (shell(0, reflections_[inner - 1].inverse_d).i_over_sigma < 1) agreement.signal = Signal::absent;
    return agreement;
  }
  // Fisher's transformation gives the interval.
  const double margin = sure_sigmas / std::sqrt(static_cast<double>(halves.size()) - 3);
  const double centre = std::atanh(std::clamp(*agreement.cc, -0.999, 0.999));
  if (std::tanh(centre - margin) > noise_cc) agreement.signal = Signal::present;
  if (*agreement.cc < noise_cc && std::tanh(centre + margin) < 1.5 * noise_cc)
    agreement.signal = Signal::absent;
  return agreement;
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
