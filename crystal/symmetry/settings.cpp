#include "crystal/symmetry/settings.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/conventional_cell.hpp"

namespace braggd {
namespace {

/// The setting's rotations on the reduced axes. Empty unless its centring gives exactly the reduced cell's
/// lattice.
PointGroup rotations_on_reduced(const GroupSetting& setting) {
  // A translation that is not a lattice vector misses by a simple fraction, which is far more than this.
  constexpr float rounding = 0.01F;
  const auto is_lattice_vector = [&](const gemmi::Op::Tran& shift) {
    return is_whole(setting.cb_op * to_vector({shift[0], shift[1], shift[2]}) / gemmi::Op::DEN, rounding);
  };
  if (std::lround(determinant(setting.cb_op)) != std::ssize(setting.operations.cen_ops) ||
      !std::ranges::all_of(setting.operations.cen_ops, is_lattice_vector))
    return {};
  PointGroup rotations;
  for (const gemmi::Op& op : setting.operations.sym_ops)
    rotations.push_back(nearest_whole(setting.cb_op * from_gemmi(op.rot) * transposed(dual(setting.cb_op))));
  return rotations;
}

/// Compares the absences on the first three orders of each row with indices from -2 to 2. Any screw axis
/// shows within three orders, and a reduced cell's symmetry axes are among those rows.
bool has_same_absences(const GroupSetting& first, const GroupSetting& second) {
  constexpr int width = 5;
  for (int row = 0; row < width * width * width; ++row) {
    for (int order = 1; order <= 3; ++order) {
      const Miller index{order * (row / (width * width) - 2), order * (row / width % width - 2),
                         order * (row % width - 2)};
      if (first.is_absent(index) != second.is_absent(index)) return false;
    }
  }
  return true;
}

/// The changes of basis to the monoclinic cells with the same b axis and an obtuse beta, least oblique first.
std::vector<Mat3> monoclinic_choices(const Mat3& cb_op, const Mat3& reduced_axes) {
  // Of two cells that differ by an exchange of a and c, this puts the cell with the shorter a first.
  constexpr float shorter_a_bias = 1.001F;
  std::vector<Mat3> choices;
  // The four base-3 digits of `code` give the coefficients, -1, 0 or 1, of the old a and c in the new a and
  // c.
  for (int code = 0; code < 81; ++code) {
    const auto digit = [&](int place) { return static_cast<float>(code / place % 3 - 1); };
    const float area = digit(1) * digit(27) - digit(3) * digit(9);
    const Mat3 choice = cb_op * Mat3{{digit(1), 0, digit(3)}, {0, area, 0}, {digit(9), 0, digit(27)}};
    if (std::fabs(area) == 1 && dot(reduced_axes * choice.a, reduced_axes * choice.c) <= 0)
      choices.push_back(choice);
  }
  std::ranges::stable_sort(choices, {}, [&](const Mat3& each) {
    return shorter_a_bias * norm(reduced_axes * each.a) + norm(reduced_axes * each.c);
  });
  return choices;
}

/// The conventional change of basis. For a primitive orthorhombic cell, also the two that make another axis
/// c, since P 2 2 21 and P 21 21 2 single that axis out.
std::vector<Mat3> choices_of_axes(const ConventionalSetting& conventional) {
  const auto [a, b, c] = conventional.cb_op;
  if (conventional.bravais != Bravais::oP) return {conventional.cb_op};
  return {conventional.cb_op, {a, c, -b}, {b, c, a}};
}

}  // namespace

bool is_same_symmetry(const GroupSetting& first, const GroupSetting& second) {
  return is_same_group(rotations_on_reduced(first), rotations_on_reduced(second)) &&
         has_same_absences(first, second);
}

bool GroupSetting::is_absent(Miller index) const {
  return operations.is_systematically_absent(to_gemmi(reindexed(index, cb_op)));
}

Bravais GroupSetting::bravais() const {
  const char centring = group->hm[0];
  const auto by_centring = [&](Bravais primitive, Bravais body, Bravais faces, Bravais side) {
    if (centring == 'P') return primitive;
    if (centring == 'I') return body;
    return centring == 'F' ? faces : side;
  };
  switch (group->crystal_system()) {
    case gemmi::CrystalSystem::Triclinic: return Bravais::aP;
    case gemmi::CrystalSystem::Monoclinic: return centring == 'P' ? Bravais::mP : Bravais::mC;
    case gemmi::CrystalSystem::Orthorhombic:
      return by_centring(Bravais::oP, Bravais::oI, Bravais::oF, Bravais::oC);
    case gemmi::CrystalSystem::Tetragonal:
      return by_centring(Bravais::tP, Bravais::tI, Bravais::tI, Bravais::tP);
    case gemmi::CrystalSystem::Cubic: return by_centring(Bravais::cP, Bravais::cI, Bravais::cF, Bravais::cP);
    default: return centring == 'R' ? Bravais::hR : Bravais::hP;
  }
}

std::vector<GroupSetting> settings_of(const PointGroup& crystal, const PointGroup& lattice,
                                      const Mat3& reduced_axes) {
  static const std::vector<GroupSetting> sohncke_groups = [] {
    std::vector<GroupSetting> groups;
    for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
      if (group.is_sohncke() && group.is_reference_setting()) groups.push_back({&group});
    }
    return groups;
  }();
  std::vector<GroupSetting> settings;
  for (const Mat3& cb_op :
       choices_of_axes(conventional_setting(reduced_axes, required_holohedry(crystal, lattice)))) {
    for (GroupSetting setting : sohncke_groups) {
      setting.cb_op = cb_op;
      const auto repeats = [&](const GroupSetting& other) {
        return other.group == setting.group && has_same_absences(other, setting);
      };
      if (is_same_group(rotations_on_reduced(setting), crystal) && std::ranges::none_of(settings, repeats))
        settings.push_back(std::move(setting));
    }
  }
  return settings;
}

std::string reindexing_text(const Mat3& cb_op) {
  const auto row = [](Vec3 axis) { return to_gemmi(nearest_index(axis * gemmi::Op::DEN)); };
  return with_letters(gemmi::Op{{row(cb_op.a), row(cb_op.b), row(cb_op.c)}, {}}.triplet(), "xyz", "hkl");
}

std::string rotation_text(const Mat3& rotation, const Mat3& cb_op) {
  return reindexing_text(in_terms_of(cb_op, rotation * cb_op));
}

std::optional<Mat3> cb_op_to_typed_cell(const Cell& cell, const Mat3& reduced_axes) {
  // Relative for edges, in radians for angles. It is loose, because a typed cell often comes from another
  // crystal.
  constexpr float typed_tolerance = 0.05F;
  const Mat3 typed = axes_of(cell);
  for (const char centring : std::string_view("PCIFRAB")) {
    const Mat3 reduced = niggli_axes(typed * from_gemmi(gemmi::centred_to_primitive(centring)));
    if (const std::optional<Mat3> alike = matching_axes(reduced_axes, reduced, typed_tolerance))
      return nearest_whole(in_terms_of(reduced_axes, *alike) * in_terms_of(reduced, typed));
  }
  return std::nullopt;
}

GroupSetting restated(const GroupSetting& setting, const std::optional<Mat3>& given_cb_op,
                      const gemmi::SpaceGroup* given_group, const PointGroup& lattice,
                      const Mat3& reduced_axes) {
  std::vector<Mat3> choices;
  if (given_cb_op) {
    for (const Mat3& rotation : lattice) choices.push_back(rotation * *given_cb_op);
  }
  if (given_group != nullptr) {
    if (given_group->crystal_system() == gemmi::CrystalSystem::Monoclinic)
      std::ranges::copy(monoclinic_choices(setting.cb_op, reduced_axes), std::back_inserter(choices));
    const gemmi::Op change = given_group->basisop();
    for (const gemmi::Op& way : {change, change.inverse()})
      choices.push_back(nearest_whole(setting.cb_op * from_gemmi(way.rot)));
  }
  for (const Mat3& cb_op : choices) {
    for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
      if (given_group != nullptr ? &group != given_group : group.number != setting.group->number) continue;
      if (GroupSetting other{&group, cb_op}; is_same_symmetry(other, setting)) return other;
    }
  }
  return setting;
}

}  // namespace braggd
