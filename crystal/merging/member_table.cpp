#include "crystal/merging/member_table.hpp"

#include <utility>

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// A weighted correlation coefficient.
class WeightedCorrelation {
 public:
  void add(double x, double y, double weight) {
    ++count_;
    weight_ += weight;
    x_ += weight * x;
    y_ += weight * y;
    xx_ += weight * x * x;
    xy_ += weight * x * y;
    yy_ += weight * y * y;
  }

  [[nodiscard]] std::optional<double> value() const {
    constexpr int fewest_pairs = 20;
    const double spread = (weight_ * xx_ - x_ * x_) * (weight_ * yy_ - y_ * y_);
    return count_ >= fewest_pairs && spread > 0 ? std::optional((weight_ * xy_ - x_ * y_) / std::sqrt(spread))
                                                : std::nullopt;
  }

 private:
  int count_{};
  double weight_{}, x_{}, y_{}, xx_{}, xy_{}, yy_{};
};

}  // namespace

/// CC1/2 from variances, with no random halves (Assmann, Brehm and Diederichs 2016,
/// doi:10.1107/S1600576716005471).
class MemberTable::HalfSetSums {
 public:
  /// The reflection needs two observations.
  void add(const Moments& reflection) {
    ++count_;
    means_ += reflection.mean();
    mean_squares_ += square(reflection.mean());
    errors_ += std::max(reflection.squares / reflection.weight - square(reflection.mean()), 0.0) /
               (reflection.count - 1);
  }

  [[nodiscard]] std::optional<double> cc_half() const {
    constexpr int fewest_reflections = 20;
    if (count_ < fewest_reflections) return std::nullopt;
    const double variance = mean_squares_ - square(means_) / count_;
    return (variance - errors_) / (variance + errors_);
  }

 private:
  double count_{}, means_{}, mean_squares_{}, errors_{};
};

MemberTable::MemberTable(std::span<const Normalised> intensities, int members, PointGroup group)
    : group_(std::move(group)), reflections_(members) {
  constexpr float strongest = 6;           // times the mean intensity, so that no reflection dominates
  constexpr double model_variance = 0.02;  // of a normalised intensity, which is only roughly scaled
  const Orbits orbits(group_);
  std::vector<std::pair<std::pair<std::int64_t, int>, const Normalised*>> sorted;
  for (const Normalised& each : intensities) {
    // Axial reflections are too strong or absent in any structure.
    if (const Orbit orbit = orbits.of(each.index); orbit.epsilon == 1)
      sorted.push_back({{orbit.key, each.sweep}, &each});
  }
  std::ranges::sort(sorted);
  for_each_run(
      std::span(sorted), [](const auto& each) { return each.first; },
      [&](auto run) {
        Entry entry{run.front().first.first, run.front().first.second, run.front().second->index};
        for (const auto& [place, each] : run) {
          const double value = std::min(each->value, strongest);
          const double weight = 1 / (each->variance + model_variance);
          entry.moments = entry.moments.plus({1, weight, weight * value, weight * square(value)});
          entry.variance += square(weight) * each->variance;
        }
        entry.variance /= square(entry.moments.weight);
        ++reflections_[entry.member];
        entries_.push_back(entry);
      });
}

std::vector<MemberLink> MemberTable::links_under(const Mat3& rotation) const {
  const Orbits orbits(group_);
  std::vector<MemberLink> links(square(reflections_.size()));
  for (const Entry& later : entries_) {
    const std::int64_t key = orbits.of(reindexed(later.index, rotation)).key;
    for (const Entry& earlier : std::ranges::equal_range(entries_, key, {}, &Entry::key)) {
      if (earlier.member >= later.member) break;
      const double a = earlier.moments.mean(), b = later.moments.mean();
      const double noise = earlier.variance + later.variance;
      const double weight = 1 / square(1 + noise);
      const double difference = weight * (square(a - b) - noise);
      const double spread = weight * (square(a - 1) + square(b - 1) - noise);
      links[earlier.member * reflections_.size() + later.member].add(
          {1, difference, spread, square(difference), difference * spread, square(spread)});
    }
  }
  return links;
}

std::vector<MemberLink> MemberTable::links(const PointGroup& lattice) const {
  const auto at_worst = [](const MemberLink& link) {
    return link.is_measured() ? link.distance() + link.sigma() : INFINITY;
  };
  std::vector<MemberLink> best;
  for (const Mat3& rotation : indexing_choices(lattice, group_)) {
    const std::vector<MemberLink> links = links_under(rotation);
    if (best.empty()) best = links;
    for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::ranges::min(best[i], links[i], {}, at_worst);
  }
  const std::size_t members = reflections_.size();
  for (std::size_t later = 0; later < members; ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier)
      best[later * members + earlier] = best[earlier * members + later];
  }
  return best;
}

std::vector<MemberTable::Effect> MemberTable::effects(const std::vector<bool>& merged) const {
  struct Sums {
    WeightedCorrelation correlation;
    HalfSetSums with, without;
  };
  std::vector<Sums> sums(reflections_.size());
  for_each_run(std::span(entries_), &Entry::key, [&](std::span<const Entry> reflection) {
    Moments all;
    for (const Entry& each : reflection) all = all.plus(each.moments, merged[each.member] ? 1 : 0);
    for (const Entry& each : reflection) {
      const Moments others = all.plus(each.moments, merged[each.member] ? -1 : 0);
      Sums& own = sums[each.member];
      if (others.count >= 1)
        own.correlation.add(each.moments.mean(), others.mean(), 1 / (1 + each.variance + 1 / others.weight));
      if (others.count < 2) continue;
      own.with.add(others.plus(each.moments));
      own.without.add(others);
    }
  });
  std::vector<Effect> effects;
  for (const auto& [correlation, with, without] : sums)
    effects.push_back({correlation.value(),
                       with.cc_half() ? std::optional(*with.cc_half() - *without.cc_half()) : std::nullopt});
  return effects;
}

}  // namespace braggd
