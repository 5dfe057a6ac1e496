// Crystals are grown by flood fill, from the strongest voxel down. Each takes the connected voxels that reach
// a fraction of its peak's count, so a weak crystal is judged against its own peak. A region that touches an
// earlier region is only a shoulder of a stronger crystal, and is dropped, unless the two lie in different
// orientations.
#include "crystal/grid/grid_crystals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace braggd {
namespace {

using Voxel = std::array<int, 3>;

/// A voxel's or a region's domain in each view, as `domains_in` counts them; 0 if it is not known.
using Domains = std::array<int, 2>;

bool differ(Domains first, Domains second) {
  return !std::ranges::equal(first, second, [](int a, int b) { return a == b || a == 0 || b == 0; });
}

/// Fills in the domains that are not yet known.
void adopt(Domains& own, Domains others) {
  std::ranges::transform(own, others, own.begin(), [](int a, int b) { return a != 0 ? a : b; });
}

class Volume {
 public:
  template <class CountAt>
  Volume(std::vector<const GridCounts*> views, Voxel shape, CountAt count_at)
      : views_(std::move(views)),
        shape_(shape),
        counts_(std::size_t{1} * shape[0] * shape[1] * shape[2]),
        owners_(counts_.size()) {
    for (int i = 0; i < std::ssize(counts_); ++i) counts_[i] = count_at(voxel_of(i));
    for (const GridCounts* view : views_) domains_.push_back(domains_in(view->grid, view->boxes));
  }

  std::vector<GridCrystal> crystals(GridRule rule) {
    // A fraction of the highest count. Empirical: a fainter peak is usually the best crystal's halo, or a
    // splinter.
    constexpr double faintest = 0.03;
    const double least_peak = std::max(rule.min_spots, faintest * std::ranges::max(counts_));
    std::vector<int> peaks;
    for (int i = 0; i < std::ssize(counts_); ++i) {
      if (counts_[i] >= least_peak) peaks.push_back(i);
    }
    std::ranges::stable_sort(peaks, std::greater{}, [&](int i) { return counts_[i]; });
    std::vector<GridCrystal> found;
    for (const int peak : peaks) {
      if (owners_[peak] != 0) continue;
      if (const std::vector<int> region = flood(peak, rule.share * counts_[peak]); !region.empty())
        found.push_back(describe(region));
    }
    std::ranges::stable_sort(found, std::greater{}, &GridCrystal::total_count);
    if (rule.by_quality) std::ranges::stable_sort(found, std::greater{}, quality_of);
    return found;
  }

 private:
  [[nodiscard]] Voxel voxel_of(int i) const {
    return {i % shape_[0], i / shape_[0] % shape_[1], i / shape_[0] / shape_[1]};
  }

  [[nodiscard]] std::int64_t box_in(std::size_t view, int i) const {
    return std::int64_t{voxel_of(i).at(view + 1)} * views_[view]->grid.columns + voxel_of(i)[0];
  }

  [[nodiscard]] Domains domains_of(int i) const {
    Domains domains{};
    for (std::size_t view = 0; view < views_.size(); ++view)
      domains.at(view) = domains_[view][box_in(view, i)];
    return domains;
  }

  /// Claims and returns the voxels that are connected to `peak` and have at least `least` counts, with the
  /// peak first. The region keeps to the first orientation that it meets. It is empty if it touches the
  /// region of another peak that may be the same crystal.
  std::vector<int> flood(int peak, double least) {
    std::vector<int> region{peak};
    owners_[peak] = peak + 1;
    Domains& own = regions_[peak + 1] = domains_of(peak);
    std::set<int> touched;
    for (std::size_t next = 0; next < region.size(); ++next) {
      const Voxel from = voxel_of(region[next]);
      // Visit the 3 x 3 x 3 neighbourhood.
      for (int step = 0; step < 27; ++step) {
        const Voxel to{from[0] + step % 3 - 1, from[1] + step / 3 % 3 - 1, from[2] + step / 9 - 1};
        if (std::ranges::min(to) < 0 || !std::ranges::equal(to, shape_, std::less{})) continue;
        const int i = (to[2] * shape_[1] + to[1]) * shape_[0] + to[0];
        if (counts_[i] < least || owners_[i] == peak + 1) continue;
        if (owners_[i] != 0) {
          touched.insert(owners_[i]);
        } else if (!differ(own, domains_of(i))) {
          adopt(own, domains_of(i));
          owners_[region.emplace_back(i)] = peak + 1;
        }
      }
    }
    const auto same =
        std::ranges::find_if(touched, [&](int owner) { return !differ(own, regions_.at(owner)); });
    if (same == touched.end()) return region;
    adopt(own, regions_.at(*same));
    return {};
  }

  [[nodiscard]] GridCrystal describe(const std::vector<int>& region) const {
    const std::size_t dimensions = views_.size() + 1;
    const Voxel peak = voxel_of(region.front());
    const std::vector<int> place(peak.begin(), peak.begin() + static_cast<std::ptrdiff_t>(dimensions));
    GridCrystal crystal{.centre_of_mass = std::vector<double>(dimensions),
                        .max_voxel = place,
                        .lowest = place,
                        .beyond = place,
                        .max_count = counts_[region.front()],
                        .total_count = 0,
                        .voxels = std::ssize(region)};
    for (const int i : region) {
      crystal.total_count += counts_[i];
      for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const int at = voxel_of(i).at(axis);
        // A running weighted mean. Voxel `at` spans at to at + 1, so its centre is at + 0.5.
        crystal.centre_of_mass[axis] +=
            (at + 0.5 - crystal.centre_of_mass[axis]) * counts_[i] / crystal.total_count;
        crystal.lowest[axis] = std::min(crystal.lowest[axis], at);
        crystal.beyond[axis] = std::max(crystal.beyond[axis], at + 1);
      }
    }
    for (std::size_t view = 0; view < views_.size(); ++view) {
      std::set<std::int64_t> boxes;
      for (const int i : region) boxes.insert(box_in(view, i));
      describe_from_boxes(boxes, views_[view]->boxes, crystal);
    }
    return crystal;
  }

  std::vector<const GridCounts*> views_;
  std::vector<std::vector<int>> domains_;  // by view and box
  std::map<int, Domains> regions_;         // by owner
  Voxel shape_;
  std::vector<float> counts_;
  /// For each voxel, 1 + the number of the peak voxel that claimed it; 0 if unclaimed.
  std::vector<int> owners_;
};

/// The spot count of a box. A box whose frame was lost takes the mean of its neighbours, so that the gap does
/// not cut a crystal in two.
float count_in(const GridCounts& counts, int column, int row) {
  const auto at = [&](int x, int y) {
    return x < 0 || y < 0 || x >= counts.grid.columns || y >= counts.grid.rows
               ? -1
               : counts.spots[y * counts.grid.columns + x];
  };
  if (at(column, row) >= 0) return static_cast<float>(at(column, row));
  float sum = 0;
  float known = 0;
  for (const int count :
       {at(column - 1, row), at(column + 1, row), at(column, row - 1), at(column, row + 1)}) {
    sum += static_cast<float>(std::max(count, 0));
    known += count >= 0 ? 1 : 0;
  }
  return sum / std::max(known, 1.0F);
}

std::vector<GridCrystal> in_micrometres(std::vector<GridCrystal> crystals,
                                        const std::vector<double>& origin_um,
                                        const std::vector<double>& step_um) {
  for (GridCrystal& crystal : crystals) {
    const std::size_t dimensions = crystal.centre_of_mass.size();
    for (std::size_t i = 0; i < dimensions && step_um.size() >= dimensions; ++i)
      crystal.size_um.push_back((crystal.beyond[i] - crystal.lowest[i]) * std::fabs(step_um[i]));
    // The origin is the centre of the first box, which is 0.5 in voxel coordinates.
    for (std::size_t i = 0; i < dimensions && std::min(origin_um.size(), step_um.size()) >= dimensions; ++i)
      crystal.centre_um.push_back(origin_um[i] + (crystal.centre_of_mass[i] - 0.5) * step_um[i]);
  }
  return crystals;
}

/// Combines two scans' origins or steps. Each is given along (columns, rows), or already along (columns,
/// first scan's rows, second scan's rows), so the second scan's last coordinate is always that of its own
/// rows. If only the first scan gives all three, or either gives none, the first scan's are returned.
std::vector<double> combined_coordinates(std::vector<double> first, const std::vector<double>& second) {
  if (first.empty() || second.empty() || first.size() > second.size()) return first;
  return {first[0], first[1], second.back()};
}

}  // namespace

std::vector<GridCrystal> crystals_in(const GridCounts& counts, GridRule rule) {
  const Grid& grid = counts.grid;
  Volume volume({&counts}, {grid.columns, grid.rows, 1},
                [&](Voxel at) { return count_in(counts, at[0], at[1]); });
  return in_micrometres(volume.crystals(rule), grid.origin_um, grid.step_um);
}

std::optional<std::vector<GridCrystal>> crystals_in(const GridCounts& first, const GridCounts& second,
                                                    GridRule rule) {
  constexpr std::int64_t most_voxels = 1 << 22;  // bounds the time, and keeps the volume's memory to 32 MiB
  if (first.grid.boxes() * second.grid.rows > most_voxels) return std::nullopt;
  Volume volume({&first, &second},
                {std::min(first.grid.columns, second.grid.columns), first.grid.rows, second.grid.rows},
                [&](Voxel at) {
                  const float one = count_in(first, at[0], at[1]);
                  const float other = count_in(second, at[0], at[2]);
                  // A few stray spots in one view must not borrow a crystal's strength from the other.
                  return std::min(one, other) < rule.share * rule.min_spots ? 0 : std::sqrt(one * other);
                });
  return in_micrometres(volume.crystals(rule),
                        combined_coordinates(first.grid.origin_um, second.grid.origin_um),
                        combined_coordinates(first.grid.step_um, second.grid.step_um));
}

}  // namespace braggd
