#include "pipeline/tally.hpp"

#include <algorithm>

namespace braggd {

void RunningMedian::add(double value) {
  ++hundredths_[std::llround(100 * value)];
  ++count_;
}

double RunningMedian::value() const {
  std::int64_t below = 0;
  for (const auto& [hundredths, count] : hundredths_) {
    below += count;
    if (2 * below >= count_) return static_cast<double>(hundredths) / 100;
  }
  return 0;
}

void Tally::add(const FrameResult& frame) {
  ++totals_.frames.at(static_cast<std::size_t>(frame.status));
  totals_.hits += frame.hit ? 1 : 0;
  if (frame.resolution) resolution_.add(*frame.resolution);
  if (frame.crystals.empty()) return;
  ++totals_.indexed;
  const Lattice& lattice = frame.crystals.front().lattice;
  for (std::size_t i = 0; i < lattice.cell.size(); ++i) cells_[lattice.bravais].at(i).add(lattice.cell.at(i));
}

SeriesTotals Tally::totals() const {
  SeriesTotals totals = totals_;
  if (resolution_.count() > 0) totals.resolution = resolution_.value();
  const auto commonest =
      std::ranges::max_element(cells_, {}, [](const auto& entry) { return entry.second[0].count(); });
  if (commonest != cells_.end()) {
    totals.bravais = commonest->first;
    std::ranges::transform(commonest->second, totals.cell.emplace().begin(), &RunningMedian::value);
  }
  return totals;
}

}  // namespace braggd
