// The space groups that the lattice and the user allow, and the one that is chosen.
#pragma once

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/settings.hpp"
#include "model/results/merge_options.hpp"

namespace braggd {

struct FoundSymmetry {
  Mat3 reduced_axes;
  PointGroup lattice, rotations;
  GroupSetting setting;
  std::vector<std::string> alternatives;
  bool has_no_rival{};  // no other Laue group comes near
  bool was_chosen{};    // from among several: neither the lattice nor the user had fixed it
};

class Choices {
 public:
  /// Throws NotMerged if the options do not suit the lattice.
  Choices(PointGroup lattice, const Mat3& reduced_axes, const MergeOptions& options);

  [[nodiscard]] std::span<const PointGroup> point_groups() const { return groups_; }

  /// The screw axes of the first of `likeliest`. The others are its rivals, which the data do not rule out.
  [[nodiscard]] FoundSymmetry choose(std::span<const PointGroup> likeliest,
                                     std::span<const Normalised> intensities) const;

 private:
  [[nodiscard]] std::vector<GroupSetting> settings(const PointGroup& rotations) const;

  PointGroup lattice_;
  Mat3 axes_;
  std::optional<Mat3> given_axes_;
  const gemmi::SpaceGroup* given_group_{};
  bool on_given_axes_{};
  std::vector<PointGroup> groups_;
};

/// The rotations that merging tries. A space group that is given is allowed a cell that fits it less well.
inline PointGroup lattice_to_try(const Mat3& reduced_axes, const MergeOptions& options) {
  return lattice_group(reduced_axes, options.space_group ? 4 : 2);
}

}  // namespace braggd
