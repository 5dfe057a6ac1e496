// A group is a set of series that are merged together. Its archive keeps their intensities across restarts.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "model/results/observation.hpp"
#include "model/results/still.hpp"
#include "support/clock.hpp"
#include "support/interface.hpp"

namespace braggd {

/// What one series or file brings to a merge. A copy is cheap, and does not change as the series goes on.
struct MergeMember {
  std::string series;  // the series' id
  std::string name;    // its master file, or else its id
  std::variant<Dataset, StillsRun> data;
  std::string why_left_out;  // empty unless it is known before the merge that the data cannot be used

  /// Empty if the series is of the other kind.
  template <class Data>
  [[nodiscard]] Data as() const {
    return std::holds_alternative<Data>(data) ? std::get<Data>(data) : Data{};
  }
  [[nodiscard]] std::int64_t count() const {
    const auto* dataset = std::get_if<Dataset>(&data);
    return dataset != nullptr ? dataset->observations.count : std::get<StillsRun>(data).reflections.count;
  }
};

/// Any thread may call. Each call throws if the disk fails or does not answer.
class GroupArchive : public Interface {
 public:
  /// The members, in the order in which they started. A group that has had no series for `lifetime` is ended
  /// instead.
  virtual std::vector<MergeMember> load(const std::string& group, Seconds lifetime) = 0;
  /// Replaces any member of the same name.
  virtual void save(const std::string& group, const MergeMember& member,
                    std::chrono::system_clock::time_point start) = 0;
  /// Returns false if there is no such group.
  virtual bool end(const std::string& group) = 0;
};

}  // namespace braggd
