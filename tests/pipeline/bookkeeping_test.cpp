#include <rapidcheck.h>

#include "pipeline/recent_frames.hpp"
#include "pipeline/series/frame_ledger.hpp"
#include "pipeline/series/series.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

using Frames = std::vector<std::int64_t>;

Clock::time_point at_second(int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); }

void receive(FrameLedger& ledger, int source, std::int64_t frame, int second = 0) {
  REQUIRE(ledger.hear(source, frame, at_second(second)));
  REQUIRE(ledger.claim(frame));
}

TEST_CASE("a frame's checkpoint lies behind it, by no more than the lag and a step") {
  CHECK(rc::check([] {
    const auto position = *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1, 5000));
    const std::int64_t spacing = checkpoint_spacing(radians(*rc::gen::element(0.0, 0.1, -0.5, 1.0, 5.0)));
    const std::int64_t first_lag = *rc::gen::element<std::int64_t>(0, checkpoint_lag / 2);
    RC_ASSERT(checkpoint_for(position, spacing, first_lag) < position);
    RC_ASSERT(checkpoint_for(position, spacing, first_lag) <=
              std::max<std::int64_t>(position - first_lag, 0));
    RC_ASSERT(checkpoint_for(position, spacing, first_lag) >=
              checkpoint_for(position - 1, spacing, first_lag));
    RC_ASSERT(position - checkpoint_for(position, spacing, first_lag) < checkpoint_lag + spacing);
  }));
}

TEST_CASE("the latest frame and the latest hit do not depend on the order in which lanes finish") {
  const auto series = std::make_shared<const SeriesInfo>();
  Frames order{0, 1, 2, 3};
  do {
    RecentFrames recent(0);
    for (const std::int64_t number : order) {
      const auto result = std::make_shared<FrameResult>();
      result->status = FrameStatus::ok;
      result->hit = number < 2;
      Preview preview{series, {}, result, nullptr};
      preview.frame.number = number;
      recent.add(preview);
    }
    for (const bool of_a_hit : {false, true}) {
      const std::int64_t wanted = of_a_hit ? 1 : 3;
      CHECK(recent.latest(of_a_hit).value().frame.number == wanted);
      CHECK(recent.find(series->id, std::nullopt, of_a_hit).value().frame.number == wanted);
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("jobs take the lessons from one checkpoint to the next in order, however they came") {
  Checkpoints checkpoints(100, test::plain_snapshot({32, 1}));
  for (const int position : {3, 1, 4, 2}) checkpoints.learn(100 + position, {.lattices = position});
  CHECK(checkpoints.snapshot_for(101));
  CHECK(!checkpoints.take_job(false));
  checkpoints.learn(100, {});

  std::string taken;
  while (const std::optional<ModelJob> job = checkpoints.take_job(true)) {
    CHECK(!checkpoints.take_job(true));
    for (const FrameUpdate& frame_update : job->frame_updates) taken += std::to_string(frame_update.lattices);
    taken += job->last ? "." : " ";
    checkpoints.publish({.saturation = static_cast<std::uint32_t>(taken.size())});
  }
  CHECK(taken == "0 1 23 4.");
  CHECK(checkpoints.is_finished());
  CHECK(checkpoints.snapshot_for(107)->saturation == std::string("0 1 ").size());
  CHECK(checkpoints.snapshot_for(108)->saturation == std::string("0 1 23 ").size());
}

TEST_CASE("a frame is given up only when every source has passed it by the horizon, or is silent") {
  FrameLedger ledger(0, 2);
  for (std::int64_t frame = 1; frame <= reorder_horizon; ++frame) receive(ledger, 0, frame);
  CHECK(ledger.give_up(at_second(1), false).empty());
  SECTION("the other source passes it") {
    receive(ledger, 1, reorder_horizon + 2);
    CHECK(ledger.give_up(at_second(1), false) == Frames{0});
    CHECK(!ledger.claim(0));
  }
  SECTION("the sources fall silent") { CHECK(ledger.give_up(at_second(3), false) == Frames{0}); }
  SECTION("a source that is held up with another series' frame may still bring it") {
    ledger.note_unread(1, at_second(29));
    CHECK(ledger.give_up(at_second(30), false).empty());
  }
  SECTION("a source that we hold up is not silent") {
    ledger.set_held(1, true, at_second(1));
    CHECK(ledger.give_up(at_second(30), false).empty());
  }
}

TEST_CASE("a wild frame number is turned away unless another lands near it") {
  FrameLedger ledger(0, 1);
  receive(ledger, 0, 0);
  CHECK(!ledger.hear(0, 1LL << 60, at_second(0)));
  CHECK(!ledger.hear(0, 50000, at_second(0)));
  CHECK(ledger.give_up(at_second(9), false).empty());
  CHECK(ledger.hear(0, 50001, at_second(0)));
}

TEST_CASE("one wrong number makes no earlier frame late, however long the exposures are") {
  FrameLedger ledger(0, 1);
  receive(ledger, 0, 0);
  receive(ledger, 0, 900);
  CHECK(ledger.give_up(at_second(10), false).empty());
}

TEST_CASE("a series times out after its latest frame, but not before its first") {
  SeriesContext context;
  Series series({.size = ImageSize{8, 8}}, 0, context);
  series.advance(at_second(1000), Seconds(60));
  CHECK(!series.end_reason());
  receive(series.ledger(), 0, 0, 1000);
  series.advance(at_second(1059), Seconds(60));
  CHECK(!series.end_reason());
  series.advance(at_second(1060), Seconds(60));
  CHECK(series.end_reason() == EndReason::timeout);
}

TEST_CASE("with several sources, a series ends two seconds after both the first end and the latest frame") {
  SeriesContext context{.sources = 2};
  Series series({.size = ImageSize{8, 8}}, 0, context);
  series.hear_end(0, at_second(10));
  receive(series.ledger(), 1, 0, 11);
  series.advance(at_second(12), {});
  CHECK(!series.end_reason());
  series.advance(at_second(13), {});
  CHECK(series.end_reason() == EndReason::finished);
}

}  // namespace
}  // namespace braggd
