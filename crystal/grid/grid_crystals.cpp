// Crystals are grown by flood fill, from the strongest voxel down. Each takes the connected voxels that reach
// a fraction of its peak's count, so a weak crystal is judged against its own peak. A region that touches an
// earlier region is only a shoulder of a stronger crystal, and is dropped.
#include "crystal/grid/grid_crystals.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace braggd {
namespace {

using Voxel = std::array<int, 3>;

class Volume {
 public:
  template <class CountAt>
  Volume(Voxel shape, CountAt count_at)
      : shape_(shape), counts_(std::size_t{1} * shape[0] * shape[1] * shape[2]), owners_(counts_.size()) {
    for (int i = 0; i < std::ssize(counts_); ++i) counts_[i] = count_at(voxel_of(i));
  }

  std::vector<GridCrystal> crystals(GridRule rule, std::size_t dimensions) {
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
        found.push_back(describe(region, dimensions));
    }
    std::ranges::stable_sort(found, std::greater{}, &GridCrystal::total_count);
    return found;
  }

 private:
  [[nodiscard]] Voxel voxel_of(int i) const {
    return {i % shape_[0], i / shape_[0] % shape_[1], i / shape_[0] / shape_[1]};
  }

  /// Claims and returns the voxels that are connected to `peak` and have at least `least` counts, with the
  /// peak first. Empty if they touch the region of another peak.
  std::vector<int> flood(int peak, double least) {
    std::vector<int> region{peak};
    owners_[peak] = peak + 1;
    bool touches = false;
    for (std::size_t next = 0; next < region.size(); ++next) {
      const Voxel from = voxel_of(region[next]);
      // Visit the 3 x 3 x 3 neighbourhood.
      for (int step = 0; step < 27; ++step) {
        const Voxel to{from[0] + step % 3 - 1, from[1] + step / 3 % 3 - 1, from[2] + step / 9 - 1};
        if (std::ranges::min(to) < 0 || !std::ranges::equal(to, shape_, std::less{})) continue;
        const int i = (to[2] * shape_[1] + to[1]) * shape_[0] + to[0];
        if (counts_[i] < least || owners_[i] == peak + 1) continue;
        touches |= owners_[i] != 0;
        if (owners_[i] == 0) owners_[region.emplace_back(i)] = peak + 1;
      }
    }
    return touches ? std::vector<int>{} : region;
  }

  [[nodiscard]] GridCrystal describe(const std::vector<int>& region, std::size_t dimensions) const {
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
    return crystal;
  }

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

std::vector<GridCrystal> with_centres_um(std::vector<GridCrystal> crystals,
                                         const std::vector<double>& origin_um,
                                         const std::vector<double>& step_um) {
  for (GridCrystal& crystal : crystals) {
    const std::size_t dimensions = crystal.centre_of_mass.size();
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
  Volume volume({grid.columns, grid.rows, 1}, [&](Voxel at) { return count_in(counts, at[0], at[1]); });
  return with_centres_um(volume.crystals(rule, 2), grid.origin_um, grid.step_um);
}

std::optional<std::vector<GridCrystal>> crystals_in(const GridCounts& first, const GridCounts& second,
                                                    GridRule rule) {
  constexpr std::int64_t most_voxels = 1 << 22;  // bounds the time, and keeps the volume's memory to 32 MiB
  if (first.grid.boxes() * second.grid.rows > most_voxels) return std::nullopt;
  Volume volume({std::min(first.grid.columns, second.grid.columns), first.grid.rows, second.grid.rows},
                [&](Voxel at) {
                  const float one = count_in(first, at[0], at[1]);
                  const float other = count_in(second, at[0], at[2]);
                  // A few stray spots in one view must not borrow a crystal's strength from the other.
                  return std::min(one, other) < rule.share * rule.min_spots ? 0 : std::sqrt(one * other);
                });
  return with_centres_um(volume.crystals(rule, 3),
                         combined_coordinates(first.grid.origin_um, second.grid.origin_um),
                         combined_coordinates(first.grid.step_um, second.grid.step_um));
}

}  // namespace braggd
