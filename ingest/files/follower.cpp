// HDF5 shows what a writer has added only to a reader that opens the file afresh. So the files are opened for
// each look, and are closed between looks, which also keeps their locks from the writer's way.
#include "ingest/files/follower.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>

#include "ingest/files/open_series.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

class Follower {
 public:
  Follower(WantedFrames wanted, const MessageSink& sink)
      : wanted_(wanted), sink_(sink), next_(wanted.first) {}

  /// Plays the new frames, and returns whether the series is over. A frame that cannot be read may only be
  /// late, so it is waited for unless this is the `last` look.
  bool look(const GrowingSeries& growing, bool last) {
    const StoredSeries& series = *growing.series;
    if (!std::exchange(started_, true)) start(growing);
    for (; next_ < std::min(series.frames_recorded(), wanted_.end); ++next_) {
      if (!series.has_frame(next_)) continue;
      Frame frame = frame_or_fault(series, next_);
      if (!frame.fault.empty() && !last) return false;
      frame.arrival = Clock::now();
      sink_({key_, std::move(frame)});
      last_news_ = Clock::now();
    }
    return growing.is_whole || next_ >= wanted_.end;
  }

  void end(bool is_cut_short) const {
    sink_({key_, SeriesEnd{.is_last_message = true, .is_cut_short = is_cut_short}});
  }

  [[nodiscard]] bool has_started() const { return started_; }
  [[nodiscard]] Seconds silence() const { return Clock::now() - last_news_; }

 private:
  void start(const GrowingSeries& growing) const {
    SeriesHeader header = growing.series->header();
    if (!growing.states_count && !growing.is_whole) header.frames_expected.reset();
    sink_({key_, wanted_.header_of(std::move(header))});
  }

  WantedFrames wanted_;
  const MessageSink& sink_;
  std::string key_ = new_series_key();
  std::int64_t next_;
  bool started_{};
  Clock::time_point last_news_ = Clock::now();
};

}  // namespace

void follow(const std::filesystem::path& master, WantedFrames wanted, Seconds timeout,
            const MessageSink& sink) {
  constexpr Seconds between_looks{0.2};  // a look takes some tens of milliseconds
  Follower follower(wanted, sink);
  for (;; std::this_thread::sleep_for(between_looks)) {
    const bool last = follower.silence() > timeout;
    try {
      if (follower.look(open_growing_nxmx(master), last)) return follower.end(/*is_cut_short=*/false);
    } catch (const InputError& error) {
      if (last && !follower.has_started()) throw;
      if (last) spdlog::warn("{}", error.what());
    }
    if (last && follower.silence() > timeout) return follower.end(/*is_cut_short=*/true);
  }
}

}  // namespace braggd
