#include "pipeline/pipeline.hpp"

#include "tests/support/rig.hpp"

namespace braggd {
namespace {

using test::one_spot_frame;
using test::Rig;
using test::tiny_image;

TEST_CASE("every frame is reported once, whatever happens to the stream") {
  Rig rig;
  rig.start("a", 10);
  rig.send("a", {0, 2, 1, 1, 5, 999999});
  rig.pipeline.accept(0, {"a", one_spot_frame(6, {32, 32})});
  rig.pipeline.accept(0, {"a", Frame{.number = 7, .fault = "torn"}});
  rig.end("a");
  rig.pipeline.wait_until_idle();
  rig.send("a", {3});

  const test::Recording& series = rig.result();
  std::string statuses;
  for (int number = 0; number < 8; ++number) statuses += name(series.frame(number).status).front();
  CHECK(statuses == "ooommocc");
  CHECK(series.frames.size() == 8);
  CHECK(series.totals.not_sent == 2);
  CHECK(series.totals.end_reason == EndReason::stopped);
  CHECK(rig.pipeline.status().dropped_frames == 3);
  CHECK(rig.pipeline.status().queued_bytes == 0);
  CHECK(series.advice == std::vector<std::string>{"no_geometry", "frames_lost", "no_diffraction"});
}

TEST_CASE("series of any size and depth can follow and overlap one another") {
  Rig rig;
  rig.start("a", 2);
  rig.start("b", 2, {100, 40});
  for (const int number : {0, 1}) {
    rig.pipeline.accept(0, {"a", one_spot_frame(number, tiny_image, 4)});
    rig.pipeline.accept(0, {"b", one_spot_frame(number, {100, 40}, 1)});
  }
  rig.end("b");
  rig.end("a");
  rig.start("a", 2);
  rig.send("a", {0, 1});
  rig.end("a");
  for (const std::size_t series : {0, 1, 2}) {
    CHECK(rig.result(series).totals.end_reason == EndReason::finished);
    CHECK(rig.result(series).frame(1).spots.size() == 1);
  }
  CHECK(rig.result(0).info.id != rig.result(2).info.id);
}

TEST_CASE("a series that is joined late starts at its first frame") {
  Rig rig;
  rig.send("a", {500, 501, 502});
  rig.end("a");
  CHECK(rig.result().info.first_frame == 500);
  CHECK(rig.result().totals.count(FrameStatus::ok) == 3);
  CHECK(rig.result().frames.size() == 3);
  CHECK(rig.result().advice.front() == "start_missed");
}

TEST_CASE("frames after a timeout open a continuation") {
  Rig rig({.idle_timeout = Seconds(0.01)});
  rig.start("a", 2);
  rig.send("a", {0});
  CHECK(rig.result(0).totals.end_reason == EndReason::timeout);
  rig.send("a", {1});
  CHECK(rig.result(1).info.first_frame == 1);
  CHECK(rig.result(1).info.frames_expected == 2);
}

TEST_CASE("all ones is masked until the pixel has been valid, and saturated from then on") {
  Rig rig;
  rig.start("a", 12);
  for (int number = 0; number < 12; ++number) {
    test::Canvas canvas(tiny_image, 2, 0.5);
    canvas.at(5, 5) = 0xFFFF;
    if (number != 1) canvas.at(40, 30) = 0xFFFF;
    rig.pipeline.accept(0, {"a", canvas.frame(number)});
  }
  rig.end("a");
  std::string saturated;
  for (int number = 0; number < 12; ++number)
    saturated += std::to_string(rig.result().frame(number).saturated_pixels);
  CHECK(saturated == "000011111111");
}

TEST_CASE("a full queue sheds frames, and says which") {
  Rig rig({.overload = Overload::shed, .queue_bytes = 3 * std::ssize(one_spot_frame(0).data.span)});
  {
    const std::scoped_lock closed(rig.gate);
    rig.start("a", 6);
    rig.send("a", {0, 1, 2, 3, 4, 5});
    rig.end("a");
  }
  CHECK(rig.result().frame(2).status == FrameStatus::ok);
  CHECK(rig.result().totals.count(FrameStatus::skipped) == 3);
}

TEST_CASE("a stuck pipeline takes every message, and leaves stages out before it skips frames") {
  Rig rig({.overload = Overload::shed, .queue_bytes = 40 * std::ssize(one_spot_frame(0).data.span)});
  {
    const std::scoped_lock closed(rig.gate);
    rig.start("a", 50);
    for (int number = 0; number < 50; ++number) rig.send("a", {number});
    rig.end("a");
  }
  const test::Recording& series = rig.result();
  CHECK(series.frame(2).shed == Shed::all_but_spots);
  CHECK(series.frame(2).spots.size() == 1);
  CHECK(series.frame(8).shed == Shed::indexing);
  CHECK(series.frame(39).shed == Shed::nothing);
  CHECK(series.totals.count(FrameStatus::skipped) == 10);
  CHECK(series.advice_by_code.contains("work_shed"));
}

TEST_CASE("a full queue that waits loses nothing more, even when a checkpoint's frame never comes") {
  Rig rig({.overload = Overload::wait, .queue_bytes = 1});
  rig.start("a", 400);
  for (int number = 0; number < 400; ++number) {
    if (number != 3) rig.send("a", {number});
  }
  rig.end("a");
  CHECK(rig.result().totals.count(FrameStatus::ok) == 399);
  CHECK(rig.result().frame(3).status == FrameStatus::missing);
}

TEST_CASE("two sources that share a series lose nothing, however they are interleaved") {
  Rig rig({.sources = 2, .queue_bytes = GENERATE(1, 1 << 30)});
  const auto send_half = [&](int source) {
    rig.start("a", 600, tiny_image, source);
    for (int number = source; number < 600; number += 2) rig.send("a", {number}, source);
    rig.end("a", source);
  };
  std::thread second(send_half, 1);
  send_half(0);
  second.join();
  CHECK(rig.result().totals.count(FrameStatus::ok) == 600);
  CHECK(rig.recorder.series.size() == 1);
}

TEST_CASE("a frame on which the worker fails costs no other") {
  Rig rig;
  rig.fails_on = 10;
  {
    const std::scoped_lock closed(rig.gate);
    rig.start("a", 16);
    for (int number = 0; number < 16; ++number) rig.send("a", {number});
    rig.end("a");
  }
  CHECK(rig.result().totals.count(FrameStatus::ok) == 15);
  CHECK(rig.result().frame(10).fault == "the worker failed: out of order");
}

TEST_CASE("shutting down ends an open series with the frames that it has") {
  Rig rig;
  rig.start("a", 9);
  rig.send("a", {0, 2});
  rig.pipeline.shut_down(Seconds(60));
  CHECK(rig.result().totals.end_reason == EndReason::shutdown);
  CHECK(rig.result().frame(1).status == FrameStatus::missing);
  CHECK(rig.result().frame(2).status == FrameStatus::ok);
}

}  // namespace
}  // namespace braggd
