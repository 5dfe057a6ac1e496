// Series of one crystal or one serial sample, which are merged together.
#pragma once

#include <list>
#include <string>

#include "pipeline/modes/processor.hpp"

namespace braggd {

/// What one series offers those after it.
struct GroupMember {
  Intensities intensities;
  bool under_way{};  // it has had a frame, or is closed
  bool complete{};   // all its frames are integrated
};

using GroupMembers = std::vector<std::shared_ptr<GroupMember>>;

/// Only the groups that were used last are remembered, since each holds its observations' stores.
class Groups {
 public:
  static constexpr std::size_t most_remembered = 16;

  /// The group's members, of which the last is the new one. A series with no group still joins its own parts
  /// from `before_pause`.
  GroupMembers join(const std::optional<std::string>& name, GroupMembers before_pause);

 private:
  std::list<std::pair<std::string, GroupMembers>> groups_;  // latest first
};

}  // namespace braggd
