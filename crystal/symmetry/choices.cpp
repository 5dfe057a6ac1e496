#include "crystal/symmetry/choices.hpp"

#include "crystal/symmetry/screw_axes.hpp"

namespace braggd {

SpaceGroupChoices::SpaceGroupChoices(PointGroup lattice, const Mat3& reduced_axes,
                                     const MergeOptions& options)
    : lattice_(std::move(lattice)), reduced_axes_(reduced_axes), groups_(subgroups(lattice_)) {
  if (options.cell) {
    given_cb_op_ = cb_op_to_typed_cell(*options.cell, reduced_axes_);
    if (!given_cb_op_) throw NotMerged("the cell that was given is not that of the data");
  }
  if (!options.space_group) return;
  const Cell cell = options.cell.value_or(Cell{});
  given_group_ = gemmi::find_spacegroup_by_name(*options.space_group, cell[3], cell[5]);
  if (given_group_ == nullptr || !given_group_->is_sohncke())
    throw NotMerged(*options.space_group +
                    " is not one of the 65 space groups that a chiral molecule can have");
  // If both a cell and a space group are given, the cell says along which axes the symmetry lies. That is
  // dropped if it leaves no setting, as when the space group's name belongs to another setting.
  use_given_setting_ = given_cb_op_.has_value();
  if (std::ranges::all_of(groups_, [&](const PointGroup& each) { return settings(each).empty(); }))
    use_given_setting_ = false;
  std::erase_if(groups_, [&](const PointGroup& each) { return settings(each).empty(); });
  if (groups_.empty()) throw NotMerged("the lattice does not allow space group " + given_group_->xhm());
}

std::vector<GroupSetting> SpaceGroupChoices::settings(const PointGroup& rotations) const {
  std::vector<GroupSetting> all = settings_of(rotations, lattice_, reduced_axes_);
  if (given_group_ == nullptr) return all;
  std::erase_if(all, [&](const GroupSetting& each) {
    const auto is_given = [&](const Mat3& rotation) {
      return is_same_symmetry({given_group_, rotation * *given_cb_op_}, each);
    };
    return each.group->number != given_group_->number ||
           (use_given_setting_ && std::ranges::none_of(lattice_, is_given));
  });
  return all;
}

FoundSymmetry SpaceGroupChoices::choose(std::span<const PointGroup> likeliest,
                                        std::span<const Normalised> intensities) const {
  std::vector<GroupSetting> allowed;
  for (const PointGroup& rotations : likeliest) {
    for (const GroupSetting& setting : allowed_settings(settings(rotations), rotations, intensities))
      allowed.push_back(restated(setting, given_cb_op_, given_group_, lattice_, reduced_axes_));
  }
  FoundSymmetry found{.reduced_axes = reduced_axes_,
                      .lattice = lattice_,
                      .rotations = likeliest.front(),
                      .setting = allowed.at(0),
                      .alternatives = {},
                      .has_no_rival = likeliest.size() == 1,
                      .chosen_from_intensities = groups_.size() > 1,
                      .is_given = given_group_ != nullptr};
  for (const GroupSetting& setting : allowed) {
    const std::string name = setting.group->xhm();
    if (name != found.setting.group->xhm() && std::ranges::count(found.alternatives, name) == 0)
      found.alternatives.push_back(name);
  }
  return found;
}

}  // namespace braggd
