// Clusters a serial run's crystals by their cells, as they arrive. A form is a cluster with too many crystals
// to be an error of indexing.
#pragma once

#include <optional>

#include "model/results/still.hpp"

namespace braggd {

/// Crystals whose cells agree within 2.5 %.
struct CellCluster {
  Cell mean{};  // nearly reduced
  std::int64_t crystals{};

  /// The change of basis that makes a crystal's cell match this cluster's, if there is one.
  [[nodiscard]] std::optional<Mat3> cb_op_for(const Mat3& a_matrix) const;
  /// The mean cell, with its lattice symmetry found and imposed.
  [[nodiscard]] KnownCrystal crystal() const;
};

class CellClusters {
 public:
  void add(const Mat3& a_matrix);
  /// The same for many stills, with the cores' help once the commonest cluster's mean is steady.
  void add(std::span<const Still> stills);

  /// The forms, commonest first. The commonest needs `fewest` crystals; the others have limits of their own.
  [[nodiscard]] std::vector<CellCluster> forms(std::int64_t fewest) const;

 private:
  void add_to(std::vector<CellCluster>::iterator cluster, const Cell& cell);

  std::vector<CellCluster> clusters_;  // commonest first
};

}  // namespace braggd
