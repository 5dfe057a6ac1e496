// Processes blocks of frames in parallel, and then gathers their results one at a time, in the order in which
// the blocks were added. The outcome therefore does not depend on timing.
#pragma once

#include <map>

#include "pipeline/modes/task.hpp"

namespace braggd {

template <class Result>
class OrderedWork {
 public:
  /// `work` must not throw.
  void add(std::function<Result(Lane&)> work) {
    to_do_.emplace_back([this, place = added_++, work = std::move(work)](Lane& lane) -> Completion {
      return [this, place, result = work(lane)]() mutable { done_.emplace(place, std::move(result)); };
    });
  }
  void add_done(Result result) { done_.emplace(added_++, std::move(result)); }

  /// `gather(result, lane)` becomes a task, whose completion must call `note_gathered`.
  template <class Gather>
  void take_tasks(Tasks& tasks, Gather gather) {
    // `gathered_` advances only when a block's gathering completes, so only one block is gathered at a time.
    if (auto next = done_.extract(gathered_))
      tasks.for_lanes.emplace_back(
          [gather, result = std::move(next.mapped())](Lane& lane) mutable { return gather(result, lane); });
    std::ranges::move(std::exchange(to_do_, {}), std::back_inserter(tasks.for_lanes));
  }
  void note_gathered() { ++gathered_; }

  [[nodiscard]] bool is_idle() const { return gathered_ == added_; }

 private:
  std::vector<Task<Lane>> to_do_;
  std::map<std::int64_t, Result> done_;
  std::int64_t added_{}, gathered_{};
};

}  // namespace braggd
