#include "pipeline/merging/groups.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace braggd {

GroupMembers Groups::join(const std::optional<std::string>& name, GroupMembers before_pause) {
  if (!name || name->empty()) {
    before_pause.push_back(std::make_shared<GroupMember>());
    return before_pause;
  }
  auto group = std::ranges::find(groups_, *name, [](const auto& each) { return each.first; });
  if (group == groups_.end()) group = groups_.emplace(groups_.end(), *name, GroupMembers{});
  groups_.splice(groups_.begin(), groups_, group);
  if (groups_.size() > most_remembered) {
    spdlog::info("group {} is forgotten: a series that names it begins a new merge", groups_.back().first);
    groups_.pop_back();
  }
  group->second.push_back(std::make_shared<GroupMember>());
  return group->second;
}

}  // namespace braggd
