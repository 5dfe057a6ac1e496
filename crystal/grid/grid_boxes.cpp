#include "crystal/grid/grid_boxes.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <span>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

bool lie_alike(const Lattice& first, const Lattice& second) {
  // About 2 degrees, since a crystal may be bent and a still's cell is rough.
  constexpr float alike_within = 0.04F;
  return is_same_lattice(reduced_axes_of(first), reduced_axes_of(second), alike_within);
}

bool are_one_crystal(const GridBox& first, const GridBox& second) {
  return first.is_single && second.is_single && lie_alike(*first.lattice, *second.lattice);
}

/// Marks the boxes that are connected to `first` and lie like their neighbours, and returns them.
std::vector<std::int64_t> grow_domain(std::int64_t first, const Grid& grid, const GridBoxes& boxes,
                                      std::vector<bool>& seen) {
  std::vector<std::int64_t> domain{first};
  seen[first] = true;
  for (std::size_t next = 0; next < domain.size(); ++next) {
    const std::int64_t from = domain[next];
    for (int step = 0; step < 9; ++step) {
      const std::int64_t column = from % grid.columns + step % 3 - 1;
      const auto to = boxes.find((from / grid.columns + step / 3 - 1) * grid.columns + column);
      if (column < 0 || column >= grid.columns || to == boxes.end() || seen[to->first] ||
          !are_one_crystal(boxes.at(from), to->second))
        continue;
      seen[domain.emplace_back(to->first)] = true;
    }
  }
  return domain;
}

}  // namespace

std::optional<GridBox> grid_box_of(const FrameResult& frame) {
  // Empirical: a lattice with under a quarter of the strongest one's spots does little harm to its data.
  constexpr int rival_one_in = 4;
  if (!frame.resolution || frame.crystal_spots() == 0) return std::nullopt;
  GridBox box{frame.crystal_spots(), *frame.resolution};
  if (frame.crystals.empty()) return box;
  box.lattice = frame.crystals.front().lattice;
  const int second_spots = frame.crystals.size() > 1 ? frame.crystals[1].lattice.indexed_spots : 0;
  box.is_single =
      rival_one_in * second_spots < box.lattice->indexed_spots && 2 * box.lattice->indexed_spots > box.spots;
  return box;
}

std::vector<int> domains_in(const Grid& grid, const GridBoxes& boxes) {
  // A smaller patch may be wrongly indexed, or one grain of a heap that is best reported as a whole.
  constexpr std::size_t least_boxes = 3;
  std::vector<int> domains(grid.boxes());
  std::vector<bool> seen(grid.boxes());
  int count = 0;
  for (const auto& [number, box] : boxes) {
    if (seen[number]) continue;
    const std::vector<std::int64_t> domain = grow_domain(number, grid, boxes, seen);
    if (domain.size() < least_boxes) continue;
    ++count;
    for (const std::int64_t each : domain) domains[each] = count;
  }
  return domains;
}

void describe_from_boxes(const std::set<std::int64_t>& numbers, const GridBoxes& boxes,
                         GridCrystal& crystal) {
  constexpr std::size_t best_boxes = 3;     // their median resolution is proof against one that is wrong
  constexpr double least_single = 2.0 / 3;  // of the spots; a crystal's rim may touch a neighbour
  std::vector<GridBox> own;
  for (const std::int64_t number : numbers) {
    if (boxes.contains(number)) own.push_back(boxes.at(number));
  }
  if (own.empty()) return;
  std::ranges::stable_sort(own, std::greater{}, &GridBox::spots);
  const double resolution = quantile(std::span(own).first(std::min(own.size(), best_boxes)), 0.5,
                                     std::mem_fn(&GridBox::resolution));
  crystal.resolution = std::min(resolution, crystal.resolution.value_or(resolution));
  std::erase_if(own, [](const GridBox& each) { return !each.lattice; });
  if (own.empty()) return;
  const auto single = std::ranges::find_if(own, &GridBox::is_single);
  const GridBox& main = single == own.end() ? own.front() : *single;
  if (!crystal.lattice) crystal.lattice = main.lattice;
  double single_spots = 0, spots = 0;
  for (const GridBox& each : own) {
    spots += each.spots;
    single_spots += are_one_crystal(each, main) ? each.spots : 0;
  }
  crystal.is_single = crystal.is_single.value_or(true) && single_spots >= least_single * spots;
}

double quality_of(const GridCrystal& crystal) {
  // A judgement: a cluster that reaches 2.0 angstrom is worth a single crystal that reaches 3.0.
  constexpr double of_a_cluster = 2.0 / 3, of_spots_alone = 0.5;
  if (!crystal.resolution) return 0;
  if (!crystal.is_single) return of_spots_alone / *crystal.resolution;
  return (*crystal.is_single ? 1 : of_a_cluster) / *crystal.resolution;
}

}  // namespace braggd
