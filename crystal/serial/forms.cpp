#include "crystal/serial/forms.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"
#include "crystal/symmetry/point_groups.hpp"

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

void CellClusters::add(const Mat3& a_matrix) {
  constexpr std::size_t most_clusters = 32;  // bounds the search; misindexed crystals keep making new ones
  for (auto cluster = clusters_.begin(); cluster != clusters_.end(); ++cluster) {
    const std::optional<Mat3> cb_op = cluster->cb_op_for(a_matrix);
    if (!cb_op) continue;
    const Cell cell = cell_of(dual(a_matrix) * *cb_op);
    const auto crystals = static_cast<double>(++cluster->crystals);
    for (std::size_t i = 0; i < cell.size(); ++i)
      cluster->mean.at(i) += (cell.at(i) - cluster->mean.at(i)) / crystals;
    for (; cluster != clusters_.begin() && cluster[-1].crystals < cluster->crystals; --cluster)
      std::iter_swap(cluster - 1, cluster);
    return;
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
