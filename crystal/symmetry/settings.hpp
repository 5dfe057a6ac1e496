// The 65 Sohncke space groups, and the changes of basis that place each on a reduced cell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/experiment/gemmi_types.hpp"

namespace braggd {

/// A space group in a particular setting.
struct GroupSetting {
  const gemmi::SpaceGroup* group{};
  Mat3 cb_op;  // from the reduced axes to the axes of the setting
  gemmi::GroupOps operations = group->operations();

  /// `index` is on the reduced axes.
  [[nodiscard]] bool is_absent(Miller index) const;
  [[nodiscard]] Bravais bravais() const;
};

/// Whether two settings have the same rotations and the same systematic absences on the reduced cell.
bool is_same_symmetry(const GroupSetting& first, const GroupSetting& second);

/// Every space group whose point group is `crystal`, in the setting of International Tables. A group appears
/// once for each choice of axes that gives different absences.
std::vector<GroupSetting> settings_of(const PointGroup& crystal, const PointGroup& lattice,
                                      const Mat3& reduced_axes);

/// A lattice rotation as a reindexing operator, such as "k,h,-l", in the setting that `cb_op` leads to.
std::string rotation_text(const Mat3& rotation, const Mat3& cb_op);

/// An operator such as "k,h,-l", for a change of basis.
std::string reindexing_text(const Mat3& cb_op);

/// The change of basis from the reduced axes to a cell that the user typed, whatever its centring. Empty if
/// the cell does not describe this lattice.
std::optional<Mat3> cb_op_to_typed_cell(const Cell& cell, const Mat3& reduced_axes);

/// Expresses the same symmetry on the axes of the user's cell, under the user's space-group name, or both. If
/// the two conflict, the name wins. If neither can be met, `setting` is returned unchanged.
GroupSetting restated(const GroupSetting& setting, const std::optional<Mat3>& given_cb_op,
                      const gemmi::SpaceGroup* given_group, const PointGroup& lattice,
                      const Mat3& reduced_axes);

}  // namespace braggd
