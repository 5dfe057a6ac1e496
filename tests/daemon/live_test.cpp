// The simulator into the daemon over real sockets, with the messages held against the truth.
#include <boost/asio/ip/tcp.hpp>
#include <deque>
#include <future>
#include <thread>
#include <zmq.hpp>

#include "crystal/numerics/rounding.hpp"
#include "daemon/service/daemon.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/player.hpp"
#include "ingest/stream/sender.hpp"
#include "ingest/stream/stream2.hpp"
#include "tests/support/hooked_lane.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

constexpr const char* any_port = "tcp://127.0.0.1:*";

Options on_free_ports(Options options) {
  options.publish = any_port;
  options.http = "127.0.0.1:0";
  return options;
}

/// A running daemon, and a subscriber that is known to be listening to it.
class LiveDaemon {
 public:
  LiveDaemon(const Options& options, const MessageSink& to_every_source, std::vector<Worker> workers = {})
      : daemon_(on_free_ports(options), nullptr, std::move(workers)) {
    subscriber_.set(zmq::sockopt::subscribe, "");
    subscriber_.connect(daemon_.publish_endpoint());
    // A subscription takes a moment to arrive, so empty series are sent until one is heard.
    subscriber_.set(zmq::sockopt::rcvtimeo, 100);
    for (int attempt = 0; next().is_null(); ++attempt) {
      REQUIRE(attempt < 600);
      to_every_source({"greeting" + std::to_string(attempt), SeriesHeader{}});
      to_every_source({"greeting" + std::to_string(attempt), SeriesEnd{}});
    }
    subscriber_.set(zmq::sockopt::rcvtimeo, 300000);
  }
  LiveDaemon(const LiveDaemon&) = delete;
  LiveDaemon& operator=(const LiveDaemon&) = delete;
  ~LiveDaemon() { daemon_.stop(); }

  /// Waits for it to stop by itself.
  int exit_status() { return running_.get(); }

  /// Every message of the next series that expects frames.
  std::vector<Json> next_series() {
    std::vector<Json> messages;
    while (messages.empty() || messages.back()["type"] != "end") {
      Json message = next();
      REQUIRE(!message.is_null());
      const bool opens = message["type"] == "start" && message["frames_expected"] > 0;
      if (messages.empty() ? opens : message["series"] == messages.front()["series"])
        messages.push_back(std::move(message));
    }
    return messages;
  }

  std::string get(const std::string& path) { return request("GET " + path, ""); }
  std::string put(const std::string& path, const Json& body) { return request("PUT " + path, body.dump()); }

  /// The next message of this type that the filter takes.
  template <class Filter>
  Json next_where(const char* type, Filter takes) {
    Json message;
    while (message["type"] != type || !takes(message)) REQUIRE(!(message = next()).is_null());
    return message;
  }

  std::string request(const std::string& line, const std::string& body) {
    const std::string& address = daemon_.http_address();
    boost::asio::ip::tcp::iostream stream("127.0.0.1", address.substr(address.find(':') + 1));
    stream << line << " HTTP/1.0\r\nContent-Length: " << body.size() << "\r\n\r\n" << body << std::flush;
    std::ostringstream reply;
    reply << stream.rdbuf();
    return reply.str();
  }

  Json next() {
    zmq::message_t topic;
    zmq::message_t body;
    if (!subscriber_.recv(topic) || !subscriber_.recv(body)) return nullptr;
    Json message = Json::parse(body.to_string_view());
    REQUIRE(message["type"] == topic.to_string());
    return message;
  }

 private:
  Daemon daemon_;
  std::future<int> running_ = std::async(std::launch::async, &Daemon::run, &daemon_);
  zmq::context_t context_;
  zmq::socket_t subscriber_{context_, zmq::socket_type::sub};
};

/// Whether the reported axes are vectors of the true lattice, and span it.
bool is_true_lattice(const Json& lattice, const Mat3& truth) {
  const std::vector<float> a = lattice["a_matrix"];
  const Mat3 axes = dual({{a[0], a[3], a[6]}, {a[1], a[4], a[7]}, {a[2], a[5], a[8]}});
  const Mat3 in_true_axes{project(truth, axes.a), project(truth, axes.b), project(truth, axes.c)};
  return is_whole(in_true_axes.a, 0.02F) && is_whole(in_true_axes.b, 0.02F) &&
         is_whole(in_true_axes.c, 0.02F) && std::lround(determinant(in_true_axes)) == 1;
}

void check_frame(const Json& frame, const Simulation& simulation) {
  INFO(frame.dump());
  const std::int64_t number = frame["frame"];
  const std::optional<Mat3> truth = simulation.a_matrix(number);
  REQUIRE(frame["status"] == "ok");
  CHECK(frame["hit"] == truth.has_value());
  CHECK(frame["background"].get<double>() == Approx(simulation.recipe().background).epsilon(0.05));
  CHECK(frame["angle_deg"].get<double>() ==
        Approx(static_cast<double>(number) * simulation.recipe().oscillation_deg));
  REQUIRE(frame["lattices"].size() == (truth ? 1 : 0));
  if (!truth) return;
  const auto bright = std::ranges::count_if(simulation.spots(number),
                                            [](const TrueSpot& each) { return each.painted.counts > 80; });
  CHECK(frame["spots"] > 0.85 * static_cast<double>(bright));
  CHECK(frame["spots"] < simulation.spots(number).size());
  CHECK(frame["lattices"][0]["bravais"] == "oP");
  CHECK(is_true_lattice(frame["lattices"][0], *truth));
  CHECK(frame["reflections"] > bright / 2);
}

/// Returns frames.jsonl, without timings and ids.
std::vector<Json> check_series(const std::vector<Json>& messages, const Simulation& simulation) {
  std::map<std::int64_t, Json> frames;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    CHECK(messages[i]["sequence"] == i);
    if (messages[i]["type"] != "frame") continue;
    CHECK(frames.emplace(messages[i]["frame"], messages[i]).second);
    check_frame(messages[i], simulation);
  }
  const Json& end = messages.back();
  CHECK(end["end_reason"] == "finished");
  CHECK(end["frames"]["ok"] == simulation.recipe().frames);
  CHECK(end["warnings"].empty());
  CHECK(test::has_edges(end["cell"], {41, 53, 67}, 0.005));

  const std::filesystem::path folder = end["folder"].get<std::string>();
  CHECK(Json::parse(test::read_text(folder / "summary.json")) == end);
  std::vector<Json> lines = test::read_lines(folder / "frames.jsonl");
  REQUIRE(std::ssize(lines) == simulation.recipe().frames);
  for (std::int64_t i = 0; i < std::ssize(lines); ++i) {
    CHECK(lines[i] == frames[i]);
    for (const char* varying : {"series", "sequence", "latency_ms"}) lines[i].erase(varying);
  }
  return lines;
}

Simulation live_stills() {
  Recipe recipe = test::small_recipe();
  recipe.frames = 20;
  recipe.hit_rate = 0.7;
  return test::simulate(recipe);
}

TEST_CASE("the daemon's messages, files and metrics agree with the simulator's truth", "[live]") {
  const std::string device = GENERATE(from_range(test::devices()));
  const test::TemporaryFolder folder;
  Sender detector(any_port);
  const MessageSink send = std::bind_front(&Sender::send, &detector);
  LiveDaemon daemon(
      {.compute = {.devices = {device, device}}, .output = folder.path, .sources = {detector.endpoint()}},
      send);
  CHECK_THAT(daemon.get("/healthz"), Catch::StartsWith("HTTP/1.0 200"));
  CHECK_THAT(daemon.get("/nowhere"), Catch::StartsWith("HTTP/1.0 404"));

  const Simulation stills = live_stills();
  play(stills, {2}, send);
  const std::vector<Json> first = daemon.next_series();
  CHECK(first.front()["mode"] == "stills");
  check_series(first, stills);

  Recipe recipe = test::small_recipe();
  recipe.detector = "4M";
  recipe.bits = 32;
  recipe.oscillation_deg = 0.3;
  recipe.rotation_axis = {0, 1, 0};
  const Simulation rotation = test::simulate(recipe);
  play(rotation, {2}, send);
  const std::vector<Json> second = daemon.next_series();
  CHECK(second.front()["mode"] == "rotation");
  check_series(second, rotation);

  const std::string hits = std::to_string(first.back()["hits"].get<int>() + 4);
  const std::string metrics = daemon.get("/metrics");
  for (const std::string& line : std::vector<std::string>{
           R"(braggd_frames_total{status="ok"} 24)", R"(braggd_frames_total{status="corrupt"} 0)",
           "braggd_hits_total " + hits, "braggd_indexed_total " + hits, "braggd_queue_frames 0",
           "braggd_frame_latency_seconds_count 24", R"(braggd_stage_seconds_count{stage="spots"} 24)"}) {
    CHECK_THAT(metrics, Catch::Contains("\n" + line + "\n"));
  }
  CHECK_THAT(metrics,
             Catch::Contains(R"(worker="1"})") && !Catch::Contains("braggd_received_bytes_total 0\n"));
}

TEST_CASE(
    "frames.jsonl is the same with one worker or two, any batch size, either protocol, and one source or two",
    "[live]") {
  const std::string device = GENERATE(from_range(test::devices()));
  const Simulation stills = live_stills();
  std::vector<DetectorMessage> stream;
  play(stills, {2}, [&](DetectorMessage message) { stream.push_back(std::move(message)); });

  const auto run = [&](std::size_t workers, int batch, std::size_t sources, Protocol protocol) {
    const test::TemporaryFolder folder;
    Options options{.compute = {std::vector(workers, device), 1, batch}, .output = folder.path};
    std::deque<Sender> detectors;
    while (detectors.size() < sources)
      options.sources.push_back(detectors.emplace_back(any_port, protocol).endpoint());
    const MessageSink send = [&](const DetectorMessage& message) {
      const auto* frame = std::get_if<Frame>(&message.content);
      for (std::size_t i = 0; i < sources; ++i) {
        if (frame == nullptr || frame->number % sources == i) detectors[i].send(message);
      }
    };
    LiveDaemon daemon(options, send);
    std::ranges::for_each(stream, send);
    return check_series(daemon.next_series(), stills);
  };
  const std::vector<Json> reference = run(1, 1, 1, Protocol::stream2);
  CHECK(run(1, 8, 1, Protocol::stream1) == reference);
  CHECK(run(2, 3, 2, Protocol::stream2) == reference);
}

TEST_CASE("serve reports statistics as a rotation runs, and writes the same MTZ files as process", "[live]") {
  const std::string device = GENERATE(from_range(test::devices()));
  const test::TemporaryFolder folder;
  const std::filesystem::path master = folder.path / "master.h5";
  REQUIRE(test::braggd_with({"simulate", "--output", folder.path, "--frames", "40", "--oscillation", "1",
                             "--resolution", "3"}) == 0);
  REQUIRE(test::braggd_with({"process", master, "--device", device, "--output", folder.path}) == 0);

  Sender detector(any_port);
  LiveDaemon daemon(
      {.compute = {.devices = {device, device}}, .output = folder.path, .sources = {detector.endpoint()}},
      std::bind_front(&Sender::send, &detector));
  Json live;
  play(*open_series({master}), {2}, [&](const DetectorMessage& message) {
    // The detector pauses at 35 degrees, until the figures have come within 15 of it.
    const auto* frame = std::get_if<Frame>(&message.content);
    while (frame != nullptr && frame->number == 35 && field(field(live, "merging"), "frames") < 20)
      live = daemon.next();
    detector.send(message);
  });
  CHECK(live["type"] == "progress");
  CHECK(live["statistics"]["shells"].size() == 10);
  CHECK(live["statistics"]["overall"]["cc_half"] > 0.99);
  while (live["type"] != "end") live = daemon.next();
  for (const char* name : {"merged.mtz", "unmerged.mtz"}) {
    const std::string processed = test::read_text(folder.path / name);
    CHECK((!processed.empty() &&
           processed == test::read_text(std::filesystem::path(live["folder"].get<std::string>()) / name)));
  }
}

TEST_CASE("a detector that is armed early gets its two grids over HTTP, and its centre before any end",
          "[live]") {
  const test::TemporaryFolder folder;
  Sender detector(any_port);
  LiveDaemon daemon({.output = folder.path, .sources = {detector.endpoint()}, .idle_timeout_s = 30},
                    std::bind_front(&Sender::send, &detector));
  Recipe recipe{.resolution = 2.6F};
  set_up_grid_scan(recipe, {{10, 5, true}, {10, 5, true}});
  const Simulation loop = test::simulate(recipe);
  SeriesHeader header = loop.header();
  header.frames_expected = 1000000;
  detector.send({"armed", header});
  const std::string id =
      daemon.next_where("start", [](Json& start) { return start["frames_expected"] == 1000000; })["series"];
  const Json grids = Json::parse(
      R"([{"columns": 10, "rows": 5, "snake": true, "omega": 0}, {"columns": 10, "rows": 5, "snake": true, "omega": 90}])");
  CHECK_THAT(daemon.put("/api/v1/series/" + id + "/settings", {{"grid", grids}, {"folder", "pin7"}}),
             Catch::StartsWith("HTTP/1.0 200"));
  const Json again = daemon.next_where("start", [&](Json& start) { return start["series"] == id; });
  CHECK(again["mode"] == "grid");
  CHECK(again["sequence"] == 1);
  CHECK(!std::filesystem::exists(folder.path / id));

  const InMemorySeries frames(loop, 2);
  for (const Frame& frame : frames.frames) {
    if (frame.number != 9) detector.send({"armed", frame});
  }
  const Json crystals =
      daemon.next_where("advice", [](Json& advice) { return advice.contains("crystals"); })["crystals"];
  REQUIRE(crystals.size() == 2);
  for (const int i : {0, 1}) {
    const std::vector<float> centre = crystals[i]["centre_of_mass"];
    CHECK(norm(Vec3{centre.at(0), centre.at(1), centre.at(2)} - recipe.lumps[i].centre) < 0.5);
  }
  CHECK_THAT(daemon.get("/api/v1/series/" + id),
             Catch::Contains("centre_here") && Catch::Contains(R"("complete":false)"));
  CHECK_THAT(daemon.put("/api/v1/series/" + id + "/settings", Json::object()),
             Catch::StartsWith("HTTP/1.0 409"));
  detector.send({"armed", SeriesEnd{}});
  CHECK(daemon.next_where("end", [&](Json& end) { return end["series"] == id; })["decisions"].size() == 1);
}

TEST_CASE("enough_data comes within 5 degrees of when it becomes true", "[live]") {
  Sender detector(any_port);
  LiveDaemon daemon({.sources = {detector.endpoint()}}, std::bind_front(&Sender::send, &detector));
  const Simulation simulation =
      test::simulate({.frames = 70, .oscillation_deg = 1, .resolution = 2.8F, .mount = 1});
  const InMemorySeries series(simulation, 2);
  const double truly = test::process(series, "cpu").said("enough_data").figures.at("frame");
  detector.send({"sweep", series.header()});
  // The detector stops there, so the advice cannot have waited for any later frame.
  for (std::int64_t frame = 0; static_cast<double>(frame) < truly + 5; ++frame)
    detector.send({"sweep", series.frame(frame)});
  const Json advice = daemon.next_where("advice", [](Json& each) { return each["code"] == "enough_data"; });
  WARN("enough_data at frame " << advice["frame"] << ", and truly at " << truly);
  CHECK(advice["frame"].get<double>() == Approx(truly).margin(5));
  CHECK(advice["space_group"] == "P 41 21 2");
  CHECK_THAT(daemon.get("/api/v1/series/" + advice["series"].get<std::string>()),
             Catch::Contains(R"("complete":false)"));
}

TEST_CASE("a subscribing daemon outlives garbage and a corrupt frame, and counts spots without geometry",
          "[live]") {
  zmq::context_t context;
  zmq::socket_t tap(context, zmq::socket_type::pub);
  tap.bind(any_port);
  const auto send_bytes = [&](std::vector<std::uint8_t> bytes) { tap.send(zmq::buffer(bytes)); };
  const MessageSink send = [&](const DetectorMessage& message) { send_bytes(write_stream2(message)); };
  LiveDaemon daemon(
      {.compute = {.devices = {"cpu"}}, .sources = {tap.get(zmq::sockopt::last_endpoint)}, .subscribe = true},
      send);

  test::Canvas canvas({64, 64}, 2, 0.5);
  canvas.add_spot(30, 30, 500);
  std::vector<std::uint8_t> torn = write_stream2({"a", canvas.frame(1)});
  torn.resize(torn.size() / 2);
  send({"a", SeriesHeader{.frames_expected = 3, .size = canvas.format.size}});
  send({"a", canvas.frame(0)});
  send_bytes({'h', 'e', 'l', 'l', 'o'});
  send_bytes(torn);
  send({"a", canvas.frame(2)});
  send({"a", SeriesEnd{}});

  const std::vector<Json> messages = daemon.next_series();
  CHECK(messages[1]["code"] == "no_geometry");
  CHECK(std::ranges::count(messages, 1, [](const Json& each) { return each.value("spots", 0); }) == 2);
  CHECK(messages.back()["frames"]["corrupt"] == 1);
  CHECK_THAT(daemon.get("/metrics"), Catch::Contains("braggd_unreadable_messages_total 1\n"));
}

TEST_CASE("with no GPU left, the daemon is unhealthy, finishes its series, and exits to be restarted",
          "[live]") {
  Sender detector(any_port);
  std::vector<Worker> workers;
  workers.push_back(
      test::hooked_gpu([](std::string_view /*call*/,
                          std::span<const Frame> /*frames*/) { throw GpuFailure("fell off the bus"); },
                       std::make_shared<GpuHealth>()));
  LiveDaemon daemon({.sources = {detector.endpoint()}}, std::bind_front(&Sender::send, &detector),
                    std::move(workers));
  const test::Canvas canvas({64, 64}, 2, 0.5);
  detector.send({"a", SeriesHeader{.frames_expected = 2, .size = canvas.format.size}});
  detector.send({"a", canvas.frame(0)});
  while (!daemon.get("/healthz").starts_with("HTTP/1.0 503")) std::this_thread::sleep_for(Seconds(0.02));
  CHECK_THAT(daemon.get("/healthz"), Catch::EndsWith("no GPU is left\nGPU is retired: fell off the bus\n"));
  CHECK_THAT(daemon.get("/metrics"), Catch::Contains(R"(braggd_worker_up{device="GPU",worker="0"} 0)"));
  detector.send({"a", canvas.frame(1)});
  detector.send({"a", SeriesEnd{}});
  CHECK(daemon.next_series().back()["frames"]["ok"] == 2);
  CHECK(daemon.exit_status() == 1);
}

}  // namespace
}  // namespace braggd
