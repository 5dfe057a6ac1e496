// A group is a set of series, of one crystal or one serial sample, that are merged together.
#pragma once

#include <atomic>
#include <chrono>
#include <map>

#include "pipeline/modes/processor.hpp"

namespace braggd {

/// What one series contributes to the merges of the later series in its group.
struct GroupMember {
  Intensities intensities;
  bool under_way{};  // the series has had a frame analysed, or is closed
  bool complete{};   // all its frames are integrated
  bool saved{};      // it is in the archive
};

struct Group {
  enum class Archive { unread, being_read, read };

  std::string name;  // empty for a series that is merged only with its own continuations
  std::vector<std::shared_ptr<GroupMember>> members;  // in the order in which they started
  Archive archive = Archive::read;
  std::chrono::system_clock::time_point last_used;
  std::atomic<bool> ended{};  // so a series that is still running is not saved in it

  /// Puts the archive's members first. Those that are in memory too are left as they are.
  void take_archived(std::vector<MergeMember> archived);
};

/// One series' place in its group.
struct Membership {
  std::shared_ptr<Group> group;
  std::shared_ptr<GroupMember> own;
};

class Groups {
 public:
  /// Adds a new member to the named group. A series with no group is joined only to `before_pause`, which has
  /// the earlier series that it continues, or is null.
  Membership join(const std::optional<std::string>& name, std::shared_ptr<Group> before_pause,
                  const ReductionOptions& options);

  /// A later series that names the group begins a new one. Returns false if no such group is in memory.
  bool end(const std::string& name);

 private:
  void forget_idle_groups(const ReductionOptions& options);

  std::map<std::string, std::shared_ptr<Group>> groups_;
};

}  // namespace braggd
