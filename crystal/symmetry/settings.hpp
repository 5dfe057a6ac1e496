// The 65 Sohncke groups, each placed on a reduced cell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/experiment/gemmi_types.hpp"

namespace braggd {

/// A space group on axes of its own.
struct GroupSetting {
  const gemmi::SpaceGroup* group{};
  Mat3 cb_op;  // from the reduced axes to its own
  gemmi::GroupOps operations = group->operations();

  /// `index` is on the reduced axes.
  [[nodiscard]] bool is_absent(Miller index) const;
  [[nodiscard]] Bravais bravais() const;
};

/// Whether two names and choices of axes mean the same rotations and absences on the reduced cell.
bool is_same_symmetry(const GroupSetting& first, const GroupSetting& second);

/// Every space group with these rotations, in the setting of International Tables, and with each choice of
/// axes that differs in its absences.
std::vector<GroupSetting> settings_of(const PointGroup& crystal, const PointGroup& lattice,
                                      const Mat3& reduced_axes);

/// The axes, in whole numbers of the reduced ones, of a cell that was typed in, whatever its centring.
std::optional<Mat3> axes_of_typed_cell(const Cell& cell, const Mat3& reduced_axes);

/// The same symmetry on the axes of a given cell, under a given name, or both. Where it cannot be put so,
/// the name goes before the cell.
GroupSetting restated(const GroupSetting& setting, const std::optional<Mat3>& given_axes,
                      const gemmi::SpaceGroup* given_group, const PointGroup& lattice,
                      const Mat3& reduced_axes);

}  // namespace braggd
