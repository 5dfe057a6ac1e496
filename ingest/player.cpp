#include "ingest/player.hpp"

#include <atomic>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "codec/decode.hpp"
#include "support/errors.hpp"
#include "support/open_file.hpp"
#include "support/thread_pool.hpp"

namespace braggd {

Frame frame_or_fault(const StoredSeries& series, std::int64_t number, FrameForm form) try {
  if (form == FrameForm::as_stored) return series.frame(number);
  if (form == FrameForm::bitshuffle_lz4) return to_bitshuffle_lz4(series.frame(number));
  Frame frame = series.locate(number);
  if (frame.unread.file) frame.unread.file->announce_read(frame.unread.offset, frame.unread.size);
  return frame;
} catch (const InputError& error) {
  return {.number = number, .fault = error.what()};
}

std::string new_series_key() {
  static std::atomic<std::int64_t> played{std::random_device{}()};
  return "played-" + std::to_string(played++);
}

void play(const StoredSeries& series, const Playback& playback, const MessageSink& sink) {
  const std::string key = new_series_key();
  const std::int64_t first = playback.wanted.first;
  const std::int64_t count = std::min(series.frames_recorded(), playback.wanted.end);
  sink({key, playback.wanted.header_of(series.header())});

  // Twice as many frames as threads are asked for, so that one slow frame leaves no thread idle.
  const std::int64_t most_ahead = 2L * playback.threads;
  ThreadPool readers(playback.threads);
  std::deque<std::future<Frame>> ahead;
  Clock::time_point first_sent;
  for (std::int64_t number = first; number < count; ++number) {
    while (std::ssize(ahead) < std::min(most_ahead, count - number)) {
      const auto read = std::make_shared<std::packaged_task<Frame()>>(
          [&, wanted = number + std::ssize(ahead)] { return frame_or_fault(series, wanted, playback.form); });
      ahead.push_back(read->get_future());
      readers.post([read] { (*read)(); });
    }
    Frame frame = ahead.front().get();
    ahead.pop_front();
    if (number == first) first_sent = Clock::now();
    if (playback.rate_hz > 0)
      std::this_thread::sleep_until(first_sent +
                                    Seconds(static_cast<double>(number - first) / playback.rate_hz));
    frame.arrival = Clock::now();
    if (series.has_frame(number)) sink({key, std::move(frame)});
  }
  sink({key, SeriesEnd{.is_last_message = true}});
}

InMemorySeries::InMemorySeries(const StoredSeries& series, int threads, std::int64_t times)
    : header_(series.header()) {
  play(series, {threads}, [&](DetectorMessage message) {
    if (auto* each = std::get_if<Frame>(&message.content)) frames.push_back(std::move(*each));
  });
  header_.frames_expected = times * std::ssize(frames);
}

Frame InMemorySeries::frame(std::int64_t number) const {
  Frame frame = frames.at(number % frames.size());
  frame.number = number;
  return frame;
}

}  // namespace braggd
