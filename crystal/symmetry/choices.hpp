// Lists the space groups that the lattice and the user allow, and chooses among them.
#pragma once

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/settings.hpp"
#include "model/results/merge_options.hpp"

namespace braggd {

struct FoundSymmetry {
  Mat3 reduced_axes;
  PointGroup lattice, rotations;  // the point groups of the lattice and of the crystal
  GroupSetting setting;
  std::vector<std::string> alternatives;  // other space groups that the data do not rule out
  bool has_no_rival{};                    // no other Laue group comes near
  bool chosen_from_intensities{};         // the lattice and the user allowed more than one point group
  bool is_given{};                        // the user named the space group
};

class SpaceGroupChoices {
 public:
  /// Throws NotMerged if the options do not suit the lattice.
  SpaceGroupChoices(PointGroup lattice, const Mat3& reduced_axes, const MergeOptions& options);

  [[nodiscard]] std::span<const PointGroup> point_groups() const { return groups_; }

  /// Chooses the space group from the systematic absences, within the first point group of `likeliest`. The
  /// other point groups are rivals that the data do not rule out, and supply alternatives.
  [[nodiscard]] FoundSymmetry choose(std::span<const PointGroup> likeliest,
                                     std::span<const Normalised> intensities) const;

 private:
  [[nodiscard]] std::vector<GroupSetting> settings(const PointGroup& rotations) const;

  PointGroup lattice_;
  Mat3 reduced_axes_;
  std::optional<Mat3> given_cb_op_;  // from the reduced axes to the axes of the user's cell
  const gemmi::SpaceGroup* given_group_{};
  bool use_given_setting_{};  // the given space group must lie on the axes of the user's cell
  std::vector<PointGroup> groups_;
};

/// The lattice's rotations, which merging tests against the intensities.
inline PointGroup lattice_to_try(const Mat3& reduced_axes, const MergeOptions& options) {
  // The largest obliquity of a two-fold axis. It is generous, because the intensities reject a false
  // rotation. A space group that the user gives is allowed a cell that fits it less well.
  constexpr double usual_obliquity_deg = 2;
  constexpr double given_group_obliquity_deg = 4;
  return lattice_group(reduced_axes, options.space_group ? given_group_obliquity_deg : usual_obliquity_deg);
}

}  // namespace braggd
