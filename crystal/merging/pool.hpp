// The sweeps of several datasets on one reduced cell, with batch numbers that do not clash.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// The sweeps that are merged together. A pooled observation is indexed on the common reduced cell, and its
/// `sweep` is the number of a member.
class Pool {
 public:
  struct Member {
    Sweep sweep;                  // its A matrix is on the common axes
    int dataset{}, place{};       // which dataset, and which of that dataset's sweeps
    Mat3 cb_op;                   // from the sweep's own axes to the common axes
    std::int64_t batch_offset{};  // added to a frame number to give its batch number
  };

  /// The sweep with the most frames sets the cell, and sweeps with other cells are left out, as are marked
  /// datasets. Throws NotMerged if there is no sweep.
  Pool(std::span<const Dataset> datasets, const MergeOptions& options);

  /// Updates the members' frame counts and cells from the same datasets, which have grown.
  void refresh(std::span<const Dataset> datasets);

  /// Reindexes a member by one of the lattice's rotations.
  void reindex(int member, const Mat3& rotation);

  /// Reindexes a dataset's observations on the common axes and numbers their sweeps by member. Drops the
  /// observations of excluded batches and of sweeps that were left out.
  [[nodiscard]] std::vector<Observation> pooled(int dataset, std::vector<Observation> observations) const;

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] std::vector<Sweep> sweeps() const;
  /// For each member, the longest that shares any of its frames. That may be the member itself.
  [[nodiscard]] std::vector<int> main_sweeps() const;
  [[nodiscard]] int left_out() const { return left_out_; }
  /// The rotations of the lattice, on the common axes.
  [[nodiscard]] const PointGroup& lattice() const { return lattice_; }

  /// The reduced axes, with the members' cells averaged.
  [[nodiscard]] Mat3 axes() const;

 private:
  std::vector<BatchRange> excluded_;
  std::vector<Member> members_;
  std::vector<std::vector<int>> member_of_;  // by dataset and place; -1 if left out
  PointGroup lattice_;
  int left_out_{};
};

}  // namespace braggd
