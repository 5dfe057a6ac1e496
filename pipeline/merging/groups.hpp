// A group is a set of series, of one crystal or one serial sample, that are merged together.
#pragma once

#include <list>
#include <string>

#include "pipeline/modes/processor.hpp"

namespace braggd {

/// What one series contributes to the merges of the later series in its group.
struct GroupMember {
  Intensities intensities;
  bool under_way{};  // the series has had a frame analysed, or is closed
  bool complete{};   // all its frames are integrated
};

using GroupMembers = std::vector<std::shared_ptr<GroupMember>>;

/// Only the most recently used groups are remembered, because each keeps its stored observations alive.
class Groups {
 public:
  static constexpr std::size_t most_remembered = 16;

  /// Adds a new member to the named group, and returns all the members, with the new one last. A series with
  /// no group is joined only to `before_pause`, the earlier series that it continues.
  GroupMembers join(const std::optional<std::string>& name, GroupMembers before_pause);

 private:
  std::list<std::pair<std::string, GroupMembers>> groups_;  // latest first
};

}  // namespace braggd
