// Series of one crystal or one serial sample, which are merged together.
#pragma once

#include <list>
#include <string>

#include "model/measurement.hpp"
#include "model/snapshot.hpp"
#include "model/still.hpp"

namespace braggd {

/// A series fills one of the two.
struct Collected {
  std::string series;  // its id
  Dataset dataset;
  StillsRun stills;
  std::shared_ptr<const PixelMask> mask;  // a rotation's, to foresee what its next frames will add
  bool cell_was_wrong{};                  // the given cell was a hint, and the series went on without it

  [[nodiscard]] std::int64_t count() const { return dataset.measurements.count + stills.reflections.count; }
};

/// What one series offers those after it.
struct GroupMember {
  Collected collected;
  bool under_way{};  // it has had a frame, or is closed
  bool complete{};   // all its frames are integrated
};

using GroupMembers = std::vector<std::shared_ptr<GroupMember>>;

/// Only the groups that were used last are remembered, since each holds its measurements' stores.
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
