// Runs the facility's next program on each series' folder, without waiting for it.
#pragma once

#include <sys/types.h>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "model/status/end_outcome.hpp"
#include "support/clock.hpp"

namespace braggd {

class EndCommand {
 public:
  /// A program that runs for longer than `timeout` is killed. `count` may be empty, and is called from any
  /// thread.
  EndCommand(std::string program, Seconds timeout, std::function<void(EndOutcome)> count)
      : program_(std::move(program)),
        timeout_(timeout),
        count_(std::move(count)),
        thread_(std::bind_front(&EndCommand::run, this)) {}

  /// Returns at once.
  void start(std::string folder);
  /// The same for a series' `end` message, unless the series' files have failed.
  void start_for_series(std::string_view end_message);
  /// Returns once every program has ended. Otherwise the destructor leaves them running.
  void wait();

 private:
  struct Running {
    pid_t process{};
    std::string folder;
    Clock::time_point start;
    bool is_killed{};
  };

  void run(const std::stop_token& stop);
  void launch(const std::string& folder);
  bool has_ended(Running& each);
  void report(EndOutcome outcome, const std::string& folder, const std::string& why);

  std::string program_;
  Seconds timeout_;
  std::function<void(EndOutcome)> count_;
  std::list<Running> running_;  // used only by the thread
  std::mutex mutex_;            // guards the two members below
  std::vector<std::string> waiting_;
  bool is_idle_ = true;
  std::condition_variable_any changed_;
  std::jthread thread_;
};

}  // namespace braggd
