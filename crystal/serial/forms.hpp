// Sorts crystals by their cells, as they come.
#pragma once

#include <optional>

#include "model/experiment/lattice.hpp"

namespace braggd {

struct CellCluster {
  Cell mean{};  // nearly reduced
  std::int64_t crystals{};

  /// A crystal's axes that are like these, in terms of its own, if it has any.
  [[nodiscard]] std::optional<Mat3> cb_op_for(const Mat3& a_matrix) const;
  /// With the symmetry that the cell has, imposed.
  [[nodiscard]] KnownCrystal crystal() const;
};

class CellClusters {
 public:
  void add(const Mat3& a_matrix);

  /// Those with too many crystals to be errors of indexing, and at least `fewest`. Commonest first.
  [[nodiscard]] std::vector<CellCluster> forms(std::int64_t fewest) const;

 private:
  std::vector<CellCluster> clusters_;  // commonest first
};

}  // namespace braggd
