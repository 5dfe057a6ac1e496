// The sweeps of several datasets on one reduced cell, with batch numbers that do not clash.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/merged.hpp"

namespace braggd {

class Pool {
 public:
  struct Member {
    Sweep sweep;  // its A matrix is on the common axes
    int dataset{}, place{};
    Mat3 cb_op;  // from its own axes to the common ones
    std::int64_t batch_offset{};
  };

  /// The sweep with the most frames sets the cell, and those with other cells are left out.
  /// Throws NotMerged if there is no sweep.
  Pool(std::span<const Dataset> datasets, const MergeOptions& options);

  /// Takes the newer frame counts and cells of the same sweeps.
  void refresh(std::span<const Dataset> datasets);

  /// Reindexes a member by one of the lattice's rotations.
  void turn(int member, const Mat3& rotation);

  /// On the common axes, numbered by member, and without what is left out.
  [[nodiscard]] std::vector<Observation> pooled(int dataset, std::vector<Observation> observations) const;

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] std::vector<Sweep> sweeps() const;
  [[nodiscard]] int left_out() const { return left_out_; }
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
