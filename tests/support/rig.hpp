// A pipeline with one lane that a test can hold up, and tiny frames to send it.
#pragma once

#include "cpu/worker.hpp"
#include "pipeline/pipeline.hpp"
#include "tests/support/hooked_lane.hpp"
#include "tests/support/support.hpp"

namespace braggd::test {

constexpr ImageSize tiny_image{64, 48};

inline Frame one_spot_frame(std::int64_t number, ImageSize size = tiny_image, int pixel_bytes = 2) {
  Canvas canvas(size, pixel_bytes, 0.5);
  canvas.add_spot(20, 20, 500);
  return canvas.frame(number);
}

struct Rig {
  explicit Rig(const PipelineOptions& options = {}) : pipeline(options, add_lane(), {&recorder}) {}

  std::span<Worker> add_lane() {
    worker.lanes.push_back(
        std::make_unique<HookedLane>([this](std::string_view /*call*/, std::span<const Frame> frames) {
          const std::scoped_lock passing(gate);
          if (std::ranges::count(frames, fails_on, &Frame::number) > 0)
            throw std::runtime_error("out of order");
        }));
    return {&worker, 1};
  }

  void start(const std::string& key, std::int64_t frames, ImageSize size = tiny_image, int source = 0) {
    pipeline.accept(source, {key, SeriesHeader{.frames_expected = frames, .size = size}});
  }
  void send(const std::string& key, std::initializer_list<std::int64_t> numbers, int source = 0) {
    for (const std::int64_t number : numbers) pipeline.accept(source, {key, one_spot_frame(number)});
  }
  void end(const std::string& key, int source = 0) { pipeline.accept(source, {key, SeriesEnd{}}); }

  const Recording& result(std::size_t series = 0) {
    pipeline.wait_until_idle();
    return recorder.series.at(series);
  }

  std::mutex gate;  // the lane passes through it before each batch
  std::int64_t fails_on = -1;
  Worker worker{.name = "gated", .batch_frames = 4, .make_scale_fitter = cpu::make_scale_fitter};
  Recorder recorder;
  Pipeline pipeline;
};

}  // namespace braggd::test
