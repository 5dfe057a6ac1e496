// Messages that are lost, repeated, overtaken or long in coming.
#include "ingest/player.hpp"
#include "tests/support/rig.hpp"

namespace braggd {
namespace {

constexpr std::int64_t start_message = -1;
constexpr std::int64_t end_message = -2;

/// The messages of a series, by frame number, after a bad network has had them.
std::vector<std::int64_t> mangled(std::int64_t frames, std::mt19937& random) {
  const auto one_in = [&](int chances) { return random() % chances == 0; };
  std::vector<std::pair<double, std::int64_t>> timed;
  for (std::int64_t place = -1; place <= frames; ++place) {
    const std::int64_t message = place == frames ? end_message : place;
    const int rarity = message < 0 ? 4 : 12;
    for (int copies = one_in(rarity) ? 0 : 1 + static_cast<int>(one_in(rarity)); copies > 0; --copies) {
      const double shift = one_in(rarity / 2) ? std::uniform_real_distribution(-6.0, 6.0)(random) : 0;
      timed.emplace_back(static_cast<double>(place) + shift, message);
    }
  }
  std::ranges::stable_sort(timed, {}, &std::pair<double, std::int64_t>::first);
  std::vector<std::int64_t> messages;
  for (const auto& [time, message] : timed) messages.push_back(message);
  return messages;
}

/// A repeat of the start that is followed by a repeat of a first frame is what a restart looks like.
bool looks_like_a_restart(std::span<const std::int64_t> messages) {
  if (std::ranges::count(messages, start_message) < 2) return false;
  return std::ranges::count(messages, 0) > 1 || std::ranges::count(messages, 1) > 1;
}

TEST_CASE("with random losses, repeats and reorderings, each frame is reported once and rightly") {
  const int seed = GENERATE(range(0, 300));
  std::mt19937 random(seed);
  const std::int64_t frames = 20 + static_cast<std::int64_t>(random() % 60);
  const std::vector<std::int64_t> messages = mangled(frames, random);
  if (looks_like_a_restart(messages)) return;
  INFO("seed " << seed << ": " << Catch::Detail::stringify(messages));

  const std::int64_t frame_bytes = std::ssize(test::one_spot_frame(0).data.span);
  const std::int64_t queue_bytes = (seed % 2 == 0 ? 16 : 1000) * frame_bytes;
  test::Rig rig({.overload = Overload::wait, .queue_bytes = queue_bytes});
  std::set<std::int64_t> sent;
  std::int64_t copies = 0;
  for (const std::int64_t message : messages) {
    if (message == start_message) {
      rig.pipeline.accept(
          0, {"a", SeriesHeader{.frames_expected = frames, .size = test::tiny_image, .digest = 7}});
    } else if (message == end_message) {
      rig.end("a");
    } else {
      rig.send("a", {message});
      copies += sent.insert(message).second ? 0 : 1;
    }
    CHECK(rig.pipeline.status().queued_bytes <= queue_bytes + frame_bytes);
  }
  rig.pipeline.shut_down(Seconds(600));

  REQUIRE(rig.recorder.series.size() == 1);
  const test::Recording& series = rig.result();
  const bool has_start = std::ranges::count(messages, start_message) > 0;
  CHECK(series.advice_by_code.contains("start_missed") == !has_start);
  CHECK(series.info.first_frame == (has_start ? 0 : *sent.begin()));
  CHECK(std::ssize(series.frames) == *sent.rbegin() + 1 - series.info.first_frame);
  for (std::int64_t number = series.info.first_frame; number <= *sent.rbegin(); ++number)
    CHECK(series.frame(number).status == (sent.contains(number) ? FrameStatus::ok : FrameStatus::missing));
  CHECK(rig.pipeline.status().dropped_frames == copies);
  CHECK(rig.pipeline.status().queued_bytes == 0);
}

/// Drives one series by a clock of its own, and analyses nothing.
class ClockedSeries {
 public:
  explicit ClockedSeries(std::int64_t most_held_bytes) : context_{.most_held_bytes = most_held_bytes} {}

  void send(std::int64_t number) {
    REQUIRE(series_.ledger().hear(0, number, now_));
    REQUIRE(series_.ledger().claim(number));
    series_.admit(test::one_spot_frame(number), now_);
    wait(0);
  }

  void wait(int milliseconds) {
    now_ += std::chrono::milliseconds(milliseconds);
    for (bool busy = true; busy;) {
      series_.advance(now_, {});
      const std::vector<ReadyFrame> ready = series_.take_ready();
      for (const ReadyFrame& each : ready)
        finished.insert(series_.finish({{.number = each.frame.number}})->number);
      const Task<Lane> learn = series_.take_tasks().for_model;
      if (learn) learn(test::lane_on("cpu"))();
      busy = learn || !ready.empty();
    }
  }

  std::set<std::int64_t> finished;

 private:
  SeriesContext context_;
  Series series_{{.size = test::tiny_image}, 0, context_};
  Clock::time_point now_;
};

TEST_CASE("a lost frame holds no later one up for more than a moment, by the series' own clock") {
  const int lost = GENERATE(0, 1, 7, 33, 63, 99);
  const int milliseconds_apart = GENERATE(10, 500);
  ClockedSeries series(1 << 30);
  const int frames_in_a_moment = 400 / milliseconds_apart;
  for (int number = 0; number < 300; ++number) {
    if (number != lost) series.send(number);
    series.wait(std::min(milliseconds_apart, 400));
    if (const int due = number - frames_in_a_moment; due >= 0 && due != lost)
      REQUIRE(series.finished.contains(due));
    series.wait(std::max(milliseconds_apart - 400, 0));
  }
}

TEST_CASE(
    "frames that would crowd the queue do not wait for an absent one, which is still taken if it comes") {
  ClockedSeries series(3 * std::ssize(test::one_spot_frame(0).data.span));
  for (const int number : {0, 2, 3, 4, 5, 6}) series.send(number);
  CHECK(series.finished == std::set<std::int64_t>{0, 2, 3});
  series.send(7);
  CHECK(series.finished.size() == 7);
  series.send(1);
  CHECK(series.finished.contains(1));
}

TEST_CASE("waiting for the detector is not being stuck") {
  test::Rig rig({.stuck_timeout = Seconds(0.5)});
  rig.start("a", 1000);
  rig.send("a", {900});  // a lone jump, which waits for the frames before it
  std::this_thread::sleep_for(Seconds(1.2));
  CHECK(!rig.pipeline.status().stuck);
}

TEST_CASE("a series that is ending gets past the frames that wait for its frame cache") {
  test::Rig rig({.settings = {.wavelength = 1,
                              .beam_centre = PixelPosition{30, 20},
                              .distance_mm = 100,
                              .pixel_mm = 0.1F},
                 .sources = 2,
                 .queue_bytes = 1});
  for (const char* key : {"a", "b", "c"}) {
    rig.start(key, 3);
    rig.send(key, {0});
  }
  rig.end("a");
  rig.start("d", 2);
  rig.send("d", {0});
  rig.send("a", {2}, 1);
  rig.pipeline.shut_down(Seconds(600));
  CHECK(rig.result().frame(2).status == FrameStatus::ok);
}

TEST_CASE("a series whose start is lost is not taken for the ended one that had its key") {
  test::Rig rig;
  rig.start("a", 4);
  rig.send("a", {0, 1, 2, 3});
  rig.end("a");
  rig.send("a", {0, 1, 2, 3, 4});
  rig.end("a");
  CHECK(rig.result(1).totals.count(FrameStatus::ok) == 5);
  CHECK(rig.result(1).advice.front() == "start_missed");
}

/// Plays a series with a pause of more than the idle timeout before frame `resumed`, and without frame
/// `lost`.
std::vector<test::Recording> play_with_a_pause(const Recipe& recipe, const Settings& settings,
                                               std::int64_t resumed, std::int64_t lost) {
  const InMemorySeries kept(test::simulate(recipe), 2);
  std::vector<Worker> workers;
  workers.push_back(cpu::make_worker(2));
  test::Recorder recorder;
  Pipeline pipeline({.settings = settings, .idle_timeout = Seconds(2), .reduction = {.live = false}}, workers,
                    {&recorder});
  play(kept, {}, [&](DetectorMessage message) {
    const auto* frame = std::get_if<Frame>(&message.content);
    if (frame != nullptr && frame->number == resumed) pipeline.wait_until_idle();
    if (frame == nullptr || frame->number != lost) pipeline.accept(0, std::move(message));
  });
  pipeline.wait_until_idle();
  REQUIRE(recorder.series.size() == 2);
  CHECK(recorder.series[1].info.continues == recorder.series[0].info.id);
  CHECK(recorder.series[1].frame(lost).status == FrameStatus::missing);
  return std::move(recorder.series);
}

TEST_CASE("a grid, or a pair of grids, gets its one centre after a pause") {
  const Grids grids = GENERATE(Grids{{8, 5, true}}, Grids{{.columns = 8, .rows = 5, .omega_deg = 0},
                                                          {.columns = 8, .rows = 4, .omega_deg = 90}});
  Recipe recipe{.resolution = 2.6F};
  set_up_grid_scan(recipe, grids);
  const std::int64_t resumed = grids.size() == 1 ? 15 : 40;
  const std::vector<test::Recording> parts = play_with_a_pause(recipe, {.grid = grids}, resumed, resumed);
  CHECK(!parts[0].advice_by_code.contains("centre_here"));
  CHECK(std::ranges::count(parts[1].advice, "centre_here") == 1);
  const std::vector<double> centre = parts[1].said("centre_here").crystals->front().centre_of_mass;
  REQUIRE(centre.size() == grids.size() + 1);
  CHECK(std::hypot(centre[0] - recipe.lumps[0].centre.x, centre[1] - recipe.lumps[0].centre.y) < 0.5);
}

TEST_CASE("a rotation's merge goes on across a pause") {
  Recipe recipe = test::small_recipe();
  recipe.frames = 40;
  recipe.oscillation_deg = 1;
  const std::vector<test::Recording> parts = play_with_a_pause(recipe, {}, 25, 25);
  const MergeReport& before = parts[0].reduced.merged->report;
  const MergeReport& whole = parts[1].reduced.merged->report;
  CHECK(whole.sweeps == 2);
  CHECK(whole.statistics.overall.observations > 5 * before.statistics.overall.observations / 4);
  CHECK(whole.agreement.cc > 0.95);
}

}  // namespace
}  // namespace braggd
