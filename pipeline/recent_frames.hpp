// Keeps the latest frames with their analysis, still compressed, so that the web page can open them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "model/results/series.hpp"

namespace braggd {

class RecentFrames {
 public:
  explicit RecentFrames(std::int64_t most_bytes) : most_bytes_(most_bytes) {}

  void add(const Preview& preview) {
    if (preview.result->status != FrameStatus::ok) return;
    auto own = std::ranges::find(latest_, preview.series->id,
                                 [](const Latest& each) { return each.frame.series->id; });
    if (own == latest_.end()) own = latest_.insert(latest_.begin(), {preview, std::nullopt});
    // Lanes finish in any order, and some frames are analysed twice, so the frame number says which is
    // latest.
    const auto is_after = [&](const Preview& kept) { return preview.frame.number >= kept.frame.number; };
    if (is_after(own->frame)) latest_frame_ = own->frame = preview;
    if (preview.result->hit && (!own->hit || is_after(*own->hit))) latest_hit_ = own->hit = preview;
    if (latest_.size() > most_series) latest_.pop_back();
    bytes_ += bytes_of(frames_.emplace_back(preview));
    for (; bytes_ > most_bytes_; frames_.pop_front()) bytes_ -= bytes_of(frames_.front());
  }

  /// The latest frame or hit of any series.
  [[nodiscard]] std::optional<Preview> latest(bool of_a_hit) const {
    return of_a_hit ? latest_hit_ : latest_frame_;
  }

  /// A series' frame, or else its latest frame or hit. Empty if that is not kept.
  [[nodiscard]] std::optional<Preview> find(const std::string& series, std::optional<std::int64_t> frame,
                                            bool of_a_hit) const {
    const auto is_wanted = [&](const Preview& each) {
      return each.frame.number == frame && each.series->id == series;
    };
    for (const Latest& each : latest_) {
      if (each.frame.series->id != series) continue;
      if (frame ? each.hit && is_wanted(*each.hit) : of_a_hit) return each.hit;
      if (!frame || is_wanted(each.frame)) return each.frame;
    }
    const auto found = std::ranges::find_if(frames_, is_wanted);
    return found == frames_.end() ? std::nullopt : std::optional(*found);
  }

 private:
  /// This many series keep their last frame and their last hit, whatever the limit on bytes.
  static constexpr std::size_t most_series = 8;

  struct Latest {
    Preview frame;
    std::optional<Preview> hit;
  };

  static std::int64_t bytes_of(const Preview& preview) {
    const FrameResult& result = *preview.result;
    std::size_t bytes = sizeof preview + sizeof result + preview.frame.data.span.size() +
                        result.spots.size() * sizeof(Spot) +
                        result.radial_profile.intensities.size() * sizeof(float);
    for (const IndexedCrystal& crystal : result.crystals)
      bytes += crystal.reflections.size() * sizeof(Reflection);
    return static_cast<std::int64_t>(bytes);
  }

  std::int64_t most_bytes_, bytes_{};
  std::deque<Preview> frames_;  // oldest first
  std::deque<Latest> latest_;   // latest series first
  std::optional<Preview> latest_frame_, latest_hit_;
};

}  // namespace braggd
