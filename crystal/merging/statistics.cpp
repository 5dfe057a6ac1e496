#include "crystal/merging/statistics.hpp"

#include <algorithm>

#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// Relative. Rounding varies a reflection's 1/d, and no reflection may fall outside the first or last shell.
constexpr double edge_margin = 1e-5;

/// Pearson's correlation coefficient, accumulated pair by pair.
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
    constexpr int fewest_pairs = 3;  // two pairs always correlate perfectly
    const double spread = (count_ * xx_ - x_ * x_) * (count_ * yy_ - y_ * y_);
    return count_ >= fewest_pairs && spread > 0 ? std::optional((count_ * xy_ - x_ * y_) / std::sqrt(spread))
                                                : std::nullopt;
  }

 private:
  double count_{}, x_{}, y_{}, xx_{}, xy_{}, yy_{};
};

/// CC1/2 of intensities that are divided by the mean of their resolution shell. `halves` must be in order of
/// resolution.
std::optional<double> normalised_correlation(std::span<const std::array<float, 2>> halves) {
  constexpr std::size_t shell_size = 30;  // reflections: enough for a mean, over a narrow range of 1/d
  constexpr float strongest = 5;          // times the shell's mean, so that a few strong ones cannot dominate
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
  reflections_.push_back({agreement, inverse_d, mean.value / mean.sigma, mean.sigma});
  as_added_->push_back(agreement);
  max_inverse_d_ = std::max(max_inverse_d_, inverse_d);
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

/// The resolution, in angstrom, of the last thin shell that passes `has_signal`. One shell without signal,
/// such as an ice ring, does not end the search; two in succession do. If no shell passes, the result is that
/// of the innermost 60 reflections.
template <class HasSignal>
double StatisticsTable::last_with_signal(HasSignal has_signal) const {
  constexpr std::size_t fewest_per_shell = 60;  // reflections; the CC1/2 of noise then has a sigma of 0.13
  constexpr double thin_shells = 50;            // equal steps in 1/d^2, which set the precision of the limit
  constexpr int most_misses = 2;
  double limit = reflections_[std::min(fewest_per_shell, reflections_.size()) - 1].inverse_d;
  int misses = 0;
  double from = 0;
  for (auto next = reflections_.begin(); next != reflections_.end() && misses < most_misses;) {
    const std::ptrdiff_t left = reflections_.end() - next;
    const double wide_enough = left < static_cast<std::ptrdiff_t>(2 * fewest_per_shell)
                                   ? max_inverse_d_
                                   : next[fewest_per_shell].inverse_d;
    const double to = std::min<double>(
        std::max(std::sqrt(square(from) + square(max_inverse_d_) / thin_shells), wide_enough),
        max_inverse_d_);
    misses = has_signal(shell(from, to)) ? 0 : misses + 1;
    if (misses == 0) limit = to;
    from = to;
    next = std::ranges::upper_bound(reflections_, to, {}, &Unique::inverse_d);
  }
  return 1 / limit;
}

double StatisticsTable::resolution() const {
  constexpr std::int64_t fewest_repeats = 50;  // with fewer repeated observations, CC1/2 is too noisy
  constexpr double least_cc_half = 0.3;        // the customary cut-off
  constexpr int least_i_over_sigma = 1;        // where the signal equals the noise
  return last_with_signal([&](const ShellStatistics& shell) {
    const bool repeated = shell.cc_half && shell.observations - shell.unique >= fewest_repeats;
    return repeated ? *shell.cc_half > least_cc_half : shell.i_over_sigma > least_i_over_sigma;
  });
}

double StatisticsTable::resolution_at(double sigmas) const {
  return last_with_signal([&](const ShellStatistics& shell) { return shell.i_over_sigma > sigmas; });
}

/// The signal must begin at low resolution, where it is strongest, and ends at two successive shells without
/// it. Each difference is divided by its reflection's sigma, so that a few strong reflections cannot
/// dominate.
std::optional<double> StatisticsTable::anomalous_resolution() const {
  constexpr std::size_t fewest_pairs = 150, most_shells = 20;  // the CC of noise has a sigma of 0.08 or less
  constexpr double least_cc = 0.15;                            // below this, a shell adds nothing to phasing
  constexpr double sure_sigmas = 3.1;                          // noise passes once in a thousand shells
  constexpr int most_misses = 2;
  std::vector<const Unique*> paired;
  for (const Unique& unique : reflections_) {
    if (unique.anomalous_halves) paired.push_back(&unique);
  }
  std::optional<double> limit;
  int misses = 0;
  const auto test_shell = [&](std::span<const Unique*> shell) {
    if (misses == most_misses) return;
    Correlation correlation;
    for (const Unique* unique : shell)
      correlation.add({unique->anomalous_halves->front() / unique->sigma,
                       unique->anomalous_halves->back() / unique->sigma});
    const double needed = std::max(least_cc, sure_sigmas / std::sqrt(static_cast<double>(shell.size())));
    misses = correlation.value() > needed ? 0 : misses + 1;
    if (misses == 0) limit = 1 / shell.back()->inverse_d;
  };
  if (!paired.empty())
    for_each_part(std::span(paired), std::min(paired.size() / fewest_pairs, most_shells), test_shell);
  return limit;
}

/// Intensities fall with resolution whether or not they are indexed correctly, and that fall alone correlates
/// the half sets. Each intensity is therefore divided by the mean of its resolution shell.
RepeatAgreement StatisticsTable::agreement(double noise_cc) const {
  constexpr std::size_t most_reflections = 1000;  // of the lowest resolution, where any signal is strongest
  constexpr std::size_t fewest_reflections = 30;  // one shell of the normalised correlation
  constexpr std::size_t fewest_inner = 5 * fewest_reflections;  // gives the correlation a sigma of 0.08
  constexpr double sure_sigmas = 2;                             // a confidence interval of 95 %
  constexpr double largest_cc = 0.999;                          // keeps atanh finite
  // Signal is absent only if the whole interval lies below this multiple of `noise_cc`. Empirical: with a
  // multiple of 1, data that correlate just as noise does could never be called empty.
  constexpr double absent_cc_factor = 1.5;
  std::vector<std::array<float, 2>> halves;
  for (const Unique& unique : reflections_) {
    if (unique.halves && halves.size() < most_reflections) halves.push_back(*unique.halves);
  }
  // The weakest data that are worth merging still have signal in the inner third of their reflections.
  halves.resize(std::min(halves.size(), std::max(halves.size() / 3, fewest_inner)));
  RepeatAgreement agreement{.reflections = std::ssize(halves)};
  if (halves.size() >= fewest_reflections) agreement.cc = normalised_correlation(halves);
  if (!agreement.cc) {
    // With too few repeats for a correlation, I/sigma at low resolution can still show that there is no
    // signal.
    const std::size_t inner = std::min(reflections_.size(), fewest_inner);
    if (shell(0, reflections_[inner - 1].inverse_d).i_over_sigma < 1) agreement.signal = Signal::absent;
    return agreement;
  }
  // Fisher's transformation, atanh(CC), is nearly Gaussian with a variance of 1 / (n - 3).
  const double margin = sure_sigmas / std::sqrt(static_cast<double>(halves.size()) - 3);
  const double centre = std::atanh(std::clamp(*agreement.cc, -largest_cc, largest_cc));
  if (std::tanh(centre - margin) > noise_cc) agreement.signal = Signal::present;
  if (*agreement.cc < noise_cc && std::tanh(centre + margin) < absent_cc_factor * noise_cc)
    agreement.signal = Signal::absent;
  return agreement;
}

Statistics StatisticsTable::statistics() const {
  constexpr int shells = 10;  // lines in the table
  const double lowest = reflections_.front().inverse_d * (1 - edge_margin);
  const double highest = max_inverse_d_ * (1 + edge_margin);
  Statistics statistics{shell(lowest, highest), shell(lowest, (1 + edge_margin) / resolution())};
  // Equal steps in 1/d^2 give the strong low-resolution data more than one line.
  const auto edge = [&](int i) {
    return std::sqrt(std::lerp(square(lowest), square(highest), static_cast<double>(i) / shells));
  };
  for (int i = 0; i < shells; ++i) statistics.shells.push_back(shell(edge(i), edge(i + 1)));
  statistics.anomalous_resolution = anomalous_resolution();
  statistics.agreements = as_added_;
  return statistics;
}

}  // namespace braggd
