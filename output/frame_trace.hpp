// A series' frames in a bounded number of bins, for the report's plots.
#pragma once

#include <cstdint>
#include <vector>

#include "model/results/frame_result.hpp"

namespace braggd {

class FrameTrace {
 public:
  struct Bin {
    std::int64_t first_frame{}, frames{};
    double analysed{}, spots{}, indexed{};  // sums over the frames
  };

  /// Frames must come in order.
  void add(const FrameResult& frame) {
    if (bins_.empty() || bins_.back().frames == width_) {
      if (bins_.size() == most_bins) join_pairs();
      bins_.push_back({frame.number});
    }
    Bin& bin = bins_.back();
    ++bin.frames;
    if (frame.status != FrameStatus::ok) return;
    bin.analysed += 1;
    bin.spots += frame.spots_no_ice;
    bin.indexed += frame.crystals.empty() ? 0 : 1;
  }

  [[nodiscard]] const std::vector<Bin>& bins() const { return bins_; }

 private:
  static constexpr std::size_t most_bins = 200;  // even, and about one for every second pixel of a plot

  void join_pairs() {
    for (std::size_t i = 0; i < most_bins / 2; ++i) {
      const Bin first = bins_[2 * i];
      const Bin second = bins_[2 * i + 1];
      bins_[i] = {first.first_frame, first.frames + second.frames, first.analysed + second.analysed,
                  first.spots + second.spots, first.indexed + second.indexed};
    }
    bins_.resize(most_bins / 2);
    width_ *= 2;
  }

  std::vector<Bin> bins_;
  std::int64_t width_ = 1;  // frames
};

}  // namespace braggd
