#include <future>

#include "daemon/options/devices.hpp"
#include "ingest/player.hpp"
#include "tests/support/hooked_lane.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

const InMemorySeries& dozen_degrees() {
  static const InMemorySeries series(test::simulate({.frames = 12, .oscillation_deg = 1, .resolution = 3.5F}),
                                     2);
  return series;
}

struct GpuRig {
  explicit GpuRig(std::vector<Worker> given) : workers(std::move(given)) {}

  const test::Recording& run(const StoredSeries& series) {
    play(series, {}, std::bind_front(&Pipeline::accept, &pipeline, 0));
    pipeline.wait_until_idle();
    return recorder.series.back();
  }

  std::vector<Worker> workers;
  test::Recorder recorder;
  Pipeline pipeline{{.reduction = {.live = false}}, workers, {&recorder}};
};

template <class... Workers>
std::vector<Worker> workers_of(Workers... workers) {
  std::vector<Worker> all;
  (all.push_back(std::move(workers)), ...);
  return all;
}

/// Frames with no geometry, which are quick.
InMemorySeries blank_frames(int count) {
  struct Blank final : StoredSeries {
    [[nodiscard]] const SeriesHeader& header() const override { return stated; }
    [[nodiscard]] Frame frame(std::int64_t number) const override {
      return test::Canvas({64, 48}, 2, 0.5).frame(number);
    }
    SeriesHeader stated{.frames_expected = 1, .size = ImageSize{64, 48}};
  };
  return {Blank(), 1, count};
}

TEST_CASE("a GPU that fails in any call costs nothing: the CPU gives the same numbers") {
  static const test::Recording sound = test::process(dozen_degrees(), "cpu");
  const auto [fatal, after] = GENERATE(
      table<std::string, int>({{"find_spots", 3}, {"integrate", 2}, {"sum_shoeboxes", 1}, {"evaluate", 2}}));
  std::atomic<int> calls_left = after;
  const auto health = std::make_shared<GpuHealth>();
  const test::Hook fail = [&, name = fatal](std::string_view call, std::span<const Frame> /*frames*/) {
    if (call == name && calls_left-- == 0) throw GpuFailure("uncorrectable ECC error");
  };
  GpuRig rig(workers_of(test::hooked_gpu(fail, health)));
  const test::Recording& series = rig.run(dozen_degrees());
  INFO(fatal);
  CHECK(health->why_retired() == "uncorrectable ECC error");
  CHECK(series.totals.count(FrameStatus::ok) == 12);
  for (int number = 0; number < 12; ++number)
    CHECK(series.frame(number).i_over_sigma == sound.frame(number).i_over_sigma);
  const auto overall = [](const test::Recording& each) {
    return each.totals.reduction->merge.value().statistics.overall;
  };
  CHECK(overall(series).observations == overall(sound).observations);
  CHECK(overall(series).r_meas == overall(sound).r_meas);
}

TEST_CASE("a frame that fells one GPU is not given to another, and all that GPU's workers are retired") {
  const bool falls_silent = GENERATE(false, true);
  const test::Hook poisoned = [&](std::string_view /*call*/, std::span<const Frame> frames) {
    if (std::ranges::count(frames, 5, &Frame::number) == 0) return;
    if (falls_silent) wait_for_gpu([] { return false; }, Seconds(0.05));
    throw GpuFailure("illegal address");
  };
  const std::array gpus{std::make_shared<GpuHealth>(), std::make_shared<GpuHealth>()};
  GpuRig rig(workers_of(test::hooked_gpu(poisoned, gpus[0]), test::hooked_gpu(poisoned, gpus[0]),
                        test::hooked_gpu(poisoned, gpus[1]), test::hooked_gpu(poisoned, gpus[1])));
  CHECK(rig.run(blank_frames(40)).totals.count(FrameStatus::ok) == 40);
  REQUIRE(gpus[0]->is_retired() != gpus[1]->is_retired());
  const std::size_t felled = gpus[0]->is_retired() ? 0 : 1;
  CHECK(gpus.at(felled)->why_retired() == (falls_silent ? "it has stopped answering" : "illegal address"));

  const auto frames_on_it = [&] {
    const PipelineStatus status = rig.pipeline.status();
    return status.workers[2 * felled].frames + status.workers[2 * felled + 1].frames;
  };
  const std::int64_t before = frames_on_it();
  CHECK(rig.run(blank_frames(5)).totals.count(FrameStatus::ok) == 5);
  CHECK(frames_on_it() == before);
}

TEST_CASE("a call that is stuck in the driver retires its GPU, and in the end asks for a restart") {
  std::promise<void> released;
  const std::shared_future<void> release = released.get_future();
  const auto health = std::make_shared<GpuHealth>(Seconds(0.2));
  GpuRig rig(workers_of(test::hooked_gpu(
      [&](std::string_view /*call*/, std::span<const Frame> /*frames*/) { release.wait(); }, health)));
  play(blank_frames(4), {}, std::bind_front(&Pipeline::accept, &rig.pipeline, 0));
  while (!rig.pipeline.status().wedged) std::this_thread::sleep_for(Seconds(0.02));
  CHECK(rig.pipeline.status().workers[0].why_retired == "its driver has stopped answering");
  released.set_value();
  rig.pipeline.wait_until_idle();
  CHECK(rig.recorder.series[0].totals.count(FrameStatus::ok) == 4);
}

TEST_CASE("a call that waits for a disk does not retire its GPU, unless it is stuck afterwards") {
  GpuHealth health(Seconds(1));
  const GpuHealth::Call call = health.begin_call();
  const auto is_retired_soon = [&] {
    for (int second = 0; second < 3; ++second) health.watch(Seconds(1));
    return health.is_retired();
  };
  {
    const GpuHealth::Call reading = GpuHealth::suspend_call();
    CHECK(!is_retired_soon());
  }
  CHECK(is_retired_soon());
}

TEST_CASE("a GPU that cannot start is left out, and the others are used") {
  const auto start = [](int on_gpu) {
    if (on_gpu == 1) throw GpuFailure("out of memory");
  };
  CHECK(gpus_that_start(3, start) == std::vector{0, 2});
}

}  // namespace
}  // namespace braggd
