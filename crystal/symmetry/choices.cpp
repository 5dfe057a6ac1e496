#include "crystal/symmetry/choices.hpp"

#include "crystal/symmetry/screw_axes.hpp"

namespace braggd {

Choices::Choices(PointGroup lattice, const Mat3& reduced_axes, const MergeOptions& options)
    : lattice_(std::move(lattice)), axes_(reduced_axes), groups_(subgroups(lattice_)) {
  if (options.cell) {
    given_axes_ = axes_of_typed_cell(*options.cell, axes_);
    if (!given_axes_) throw NotMerged("the cell that was given is not that of the data");
  }
  if (!options.space_group) return;
  const Cell cell = options.cell.value_or(Cell{});
  given_group_ = gemmi::find_spacegroup_by_name(*options.space_group, cell[3], cell[5]);
  if (given_group_ == nullptr || !given_group_->is_sohncke())
    throw NotMerged(*options.space_group +
                    " is not one of the 65 space groups that a chiral molecule can have");
  // With both given, the cell says along which axes the symmetry lies, unless the name is in another setting.
  on_given_axes_ = given_axes_.has_value();
  if (std::ranges::all_of(groups_, [&](const PointGroup& each) { return settings(each).empty(); }))
    on_given_axes_ = false;
  std::erase_if(groups_, [&](const PointGroup& each) { return settings(each).empty(); });
  if (groups_.empty()) throw NotMerged("the lattice does not allow space group " + given_group_->xhm());
}

std::vector<GroupSetting> Choices::settings(const PointGroup& rotations) const {
  std::vector<GroupSetting> all = settings_of(rotations, lattice_, axes_);
  if (given_group_ == nullptr) return all;
  std::erase_if(all, [&](const GroupSetting& each) {
    const auto is_given = [&](const Mat3& turn) {
      return is_same_symmetry({given_group_, turn * *given_axes_}, each);
    };
    return each.group->number != given_group_->number ||
           (on_given_axes_ && std::ranges::none_of(lattice_, is_given));
  });
  return all;
}

FoundSymmetry Choices::choose(std::span<const PointGroup> likeliest,
                              std::span<const Normalised> intensities) const {
  std::vector<GroupSetting> allowed;
  for (const PointGroup& rotations : likeliest) {
    for (const GroupSetting& setting : allowed_settings(settings(rotations), rotations, intensities))
      allowed.push_back(restated(setting, given_axes_, given_group_, lattice_, axes_));
  }
  FoundSymmetry found{
      axes_, lattice_, likeliest.front(), allowed.at(0), {}, likeliest.size() == 1, groups_.size() > 1};
  for (const GroupSetting& setting : allowed) {
    const std::string name = setting.group->xhm();
    if (name != found.setting.group->xhm() && std::ranges::count(found.alternatives, name) == 0)
      found.alternatives.push_back(name);
  }
  return found;
}

}  // namespace braggd
