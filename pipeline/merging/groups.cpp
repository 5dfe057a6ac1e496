#include "pipeline/merging/groups.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace braggd {

void Group::take_archived(std::vector<MergeMember> archived) {
  std::vector<std::shared_ptr<GroupMember>> earlier;
  for (MergeMember& each : archived) {
    const auto is_this_series = [&](const auto& member) { return member->intensities.series == each.series; };
    if (std::ranges::none_of(members, is_this_series))
      earlier.push_back(std::make_shared<GroupMember>(
          GroupMember{.intensities = {std::move(each)}, .under_way = true, .complete = true, .saved = true}));
  }
  members.insert(members.begin(), earlier.begin(), earlier.end());
  archive = Archive::read;
}

/// Each member in memory holds scratch files, so a group that the archive has in full is kept only briefly.
void Groups::forget_idle_groups(const ReductionOptions& options) {
  constexpr std::chrono::minutes kept_in_memory{30};  // spans the pauses between one sample's series
  std::erase_if(groups_, [&](const auto& entry) {
    const Group& group = *entry.second;
    const Seconds idle = std::chrono::system_clock::now() - group.last_used;
    const bool is_archived =
        std::ranges::all_of(group.members, [](const auto& each) { return each->saved || !each->under_way; });
    const bool is_in_use = entry.second.use_count() > 1;
    return !is_in_use && (idle > options.group_lifetime || (idle > kept_in_memory && is_archived));
  });
}

Membership Groups::join(const std::optional<std::string>& name, std::shared_ptr<Group> before_pause,
                        const ReductionOptions& options) {
  forget_idle_groups(options);
  const bool is_named = name && !name->empty();
  std::shared_ptr<Group>& group = is_named ? groups_[*name] : before_pause;
  if (!group) {
    group = std::make_shared<Group>();
    if (is_named) group->name = *name;
    if (is_named && options.archive) group->archive = Group::Archive::unread;
  }
  group->last_used = std::chrono::system_clock::now();
  return {group, group->members.emplace_back(std::make_shared<GroupMember>())};
}

bool Groups::end(const std::string& name) {
  const auto node = groups_.extract(name);
  if (node) node.mapped()->ended = true;
  return !node.empty();
}

}  // namespace braggd
