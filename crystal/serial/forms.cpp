#include "crystal/serial/forms.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"
#include "crystal/symmetry/point_groups.hpp"
#include "support/parallel.hpp"

namespace braggd {

std::optional<Mat3> CellCluster::cb_op_for(const Mat3& a_matrix) const {
  // A fraction of each edge, and radians for each angle. Empirical: a tighter limit would split one form,
  // because a single still's cell is rough. The volume may differ by three times this fraction.
  constexpr float same_form_within = 0.025F;
  const Mat3 own_axes = dual(a_matrix);
  const Mat3 mean_cell_axes = axes_of(mean);
  if (std::fabs(determinant(own_axes) / determinant(mean_cell_axes) - 1) > 3 * same_form_within)
    return std::nullopt;
  const std::optional<Mat3> alike = matching_axes(own_axes, mean_cell_axes, same_form_within);
  return alike ? std::optional(nearest_whole(in_terms_of(own_axes, *alike))) : std::nullopt;
}

KnownCrystal CellCluster::crystal() const {
  LatticeClass symmetry = classify(dual(axes_of(mean)), {}, header_strain);
  return {dual(with_symmetry(axes_of(mean), symmetry.rotations)), std::move(symmetry)};
}

void CellClusters::add_to(std::vector<CellCluster>::iterator cluster, const Cell& cell) {
  const auto crystals = static_cast<double>(++cluster->crystals);
  for (std::size_t i = 0; i < cell.size(); ++i)
    cluster->mean.at(i) += (cell.at(i) - cluster->mean.at(i)) / crystals;
  for (; cluster != clusters_.begin() && cluster[-1].crystals < cluster->crystals; --cluster)
    std::iter_swap(cluster - 1, cluster);
}

void CellClusters::add(std::span<const Still> stills) {
  // A block is matched against the mean as it was at the block's start. A block adds at most a quarter to the
  // cluster, so the mean hardly moves meanwhile.
  constexpr std::size_t crystals_per_addition = 4, stills_a_share = 16;
  while (!stills.empty()) {
    const CellCluster commonest = clusters_.empty() ? CellCluster{} : clusters_.front();
    const std::span block =
        stills.first(std::clamp<std::size_t>(commonest.crystals / crystals_per_addition, 1, stills.size()));
    std::vector<std::optional<Cell>> cells(block.size());
    for_each_range(commonest.crystals > 0 ? block.size() : 0, stills_a_share,
                   [&](std::size_t first, std::size_t end) {
                     for (std::size_t i = first; i < end; ++i) {
                       if (const std::optional<Mat3> cb_op = commonest.cb_op_for(block[i].a_matrix))
                         cells[i] = cell_of(dual(block[i].a_matrix) * *cb_op);
                     }
                   });
    for (const std::optional<Cell>& cell : cells) {
      if (cell) add_to(clusters_.begin(), *cell);
    }
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (!cells[i]) add(block[i].a_matrix);
    }
    stills = stills.subspan(block.size());
  }
}

void CellClusters::add(const Mat3& a_matrix) {
  constexpr std::size_t most_clusters = 32;  // bounds the search; misindexed crystals keep making new ones
  for (auto cluster = clusters_.begin(); cluster != clusters_.end(); ++cluster) {
    if (const std::optional<Mat3> cb_op = cluster->cb_op_for(a_matrix))
      return add_to(cluster, cell_of(dual(a_matrix) * *cb_op));
  }
  // The oldest of the smallest clusters makes room.
  if (clusters_.size() == most_clusters)
    clusters_.erase(std::ranges::min_element(clusters_, {}, &CellCluster::crystals));
  clusters_.push_back({cell_of(niggli_axes(dual(a_matrix))), 1});
}

std::vector<CellCluster> CellClusters::forms(std::int64_t fewest) const {
  // Empirical: misindexed crystals also form small clusters, which grow with the run. A further form needs 8
  // crystals, and 1 for every 25 of the commonest form.
  constexpr std::int64_t fewest_of_another = 8;
  constexpr std::int64_t largest_count_ratio = 25;
  std::vector<CellCluster> forms;
  for (const CellCluster& cluster : clusters_) {
    if (cluster.crystals <
        (forms.empty() ? fewest : std::max(fewest_of_another, forms.front().crystals / largest_count_ratio)))
      break;
    forms.push_back(cluster);
  }
  return forms;
}

}  // namespace braggd
