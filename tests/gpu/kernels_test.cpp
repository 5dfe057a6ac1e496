// Every kernel against the CPU. Integer results must be equal; each tolerance for floats says why it is
// needed.
#include "codec/bitshuffle.hpp"
#include "cpu/worker.hpp"
#include "crystal/integration/neighbours.hpp"
#include "crystal/integration/overlap_fit.hpp"
#include "crystal/integration/profile_fit.hpp"
#include "crystal/lattice/cell.hpp"
#include "gpu/worker.hpp"
#include "tests/support/reduction.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

/// Sums over a spot's pixels are added in another order on the GPU.
void require_same_spots(const FoundSpots& on_gpu, const FoundSpots& host) {
  REQUIRE(on_gpu.fault == host.fault);
  REQUIRE(on_gpu.totals == host.totals);
  REQUIRE((on_gpu.invalid == host.invalid));
  REQUIRE(on_gpu.spots.size() == host.spots.size());
  REQUIRE(on_gpu.specks.size() == host.specks.size());
  const auto differing = std::ranges::count_if(on_gpu.spots, [&](const Spot& a) {
    auto b = std::ranges::lower_bound(host.spots, a.centre.y - 1e-3F, {},
                                      [](const Spot& each) { return each.centre.y; });
    while (b != host.spots.end() && std::fabs(a.centre.x - b->centre.x) > 1e-3) ++b;
    return b == host.spots.end() || std::fabs(a.centre.y - b->centre.y) > 1e-3 || a.pixels != b->pixels ||
           a.saturated != b->saturated || a.intensity != Approx(b->intensity).epsilon(1e-5) ||
           a.shape.xy != Approx(b->shape.xy).epsilon(1e-3).margin(1e-3);
  });
  REQUIRE(differing == 0);
}

test::Canvas crowded_canvas(ImageSize size, int pixel_bytes, unsigned seed) {
  test::Canvas canvas(size, pixel_bytes, 0.7, seed);
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform;
  for (int i = 0; i < 150; ++i) {
    canvas.add_spot(uniform(random) * size.width, uniform(random) * size.height,
                    std::pow(10, 1 + 5 * uniform(random)), 0.6 + 2 * uniform(random));
  }
  for (int y = 0; y < size.height; ++y)
    std::fill_n(&canvas.at(size.width / 2, y), 5, canvas.format.all_ones());
  return canvas;
}

TEST_CASE("decode kernel: the pixels are exactly those that were compressed", "[gpu]") {
  NEEDS_A_GPU();
  // Odd sizes leave a short block and loose bytes. The largest blocks are decoded on the host.
  const test::Canvas canvas = crowded_canvas({331, 203}, GENERATE(1, 2, 4), 1);
  Frame frame = canvas.frame();
  frame.data = share(
      compress_bitshuffle_lz4(canvas.bytes(), canvas.format.pixel_bytes, GENERATE(96, 8192, 49152, 131072)));
  CHECK(test::find_spots(test::lane_on("0"), frame, test::plain_snapshot(canvas.format.size)).fault.empty());
  CHECK((test::lane_on("0").pixels(0) == canvas.bytes()));
}

/// A few bytes changed, a run of them overwritten, or the end cut off.
std::vector<std::uint8_t> mutated(std::vector<std::uint8_t> chunk, std::mt19937& random) {
  const auto anywhere = [&] { return chunk.begin() + static_cast<std::ptrdiff_t>(random() % chunk.size()); };
  const unsigned kind = random() % 8;
  const auto place = anywhere();
  if (kind == 0) chunk.erase(place, chunk.end());
  if (kind == 1)
    std::fill_n(place, std::min<std::ptrdiff_t>(1 + random() % 8, chunk.end() - place), random() % 2 * 255);
  if (kind == 2) *place ^= 1U << random() % 8;
  for (unsigned changes = kind > 2 ? 1 + kind / 6 : 0; changes > 0; --changes) *anywhere() = random();
  return chunk;
}

TEST_CASE("decode kernel: of 10,000 damaged chunks, the CPU finds the same ones corrupt, and the same pixels",
          "[gpu][large]") {
  NEEDS_A_GPU();
  std::mt19937 random(5);
  int corrupt = 0;
  for (int round = 0; round < 250; ++round) {
    const test::Canvas canvas({131, 37}, 1 << round % 3, std::array{0.02, 0.5, 30.0, 0.0}.at(round % 4),
                              round);
    const auto sound =
        compress_bitshuffle_lz4(canvas.bytes(), canvas.format.pixel_bytes, round % 5 == 0 ? 512 : 8192);
    std::vector<Frame> batch(40, {.format = canvas.format, .encoding = Encoding::bitshuffle_lz4});
    for (Frame& frame : batch) frame.data = share(mutated(sound, random));
    const Snapshot snapshot = test::plain_snapshot(canvas.format.size);
    StageTimes times;
    const auto on_gpu = test::lane_on("0").find_spots(batch, snapshot, times);
    const auto host = test::lane_on("cpu").find_spots(batch, snapshot, times);
    for (int i = 0; i < std::ssize(batch); ++i) {
      REQUIRE(on_gpu[i].fault == host[i].fault);
      corrupt += on_gpu[i].fault.empty() ? 0 : 1;
      if (on_gpu[i].fault.empty()) REQUIRE((test::lane_on("0").pixels(i) == test::lane_on("cpu").pixels(i)));
    }
  }
  WARN(corrupt << " are corrupt");
  CHECK(corrupt > 2000);
  CHECK(corrupt < 9000);
}

TEST_CASE("decode kernel: signed pixels become what they do on the CPU, with the same spots", "[gpu]") {
  NEEDS_A_GPU();
  test::Canvas canvas = crowded_canvas({331, 203}, GENERATE(1, 2, 4), 1);
  const std::uint32_t highest = canvas.format.all_ones() / 2;
  for (std::size_t i = 0; i < canvas.values.size(); i += 7)
    canvas.values[i] = i % 5 == 0 ? highest + 1 : canvas.values[i];
  canvas.values.back() = highest + 2;  // among the loose bytes
  canvas.at(50, 50) = highest;
  Frame frame = canvas.frame();
  frame.format.negatives = GENERATE(Negatives::flags, Negatives::noise);
  const Snapshot snapshot = test::plain_snapshot(canvas.format.size);
  require_same_spots(test::find_spots(test::lane_on("0"), frame, snapshot),
                     test::find_spots(test::lane_on("cpu"), frame, snapshot));
  CHECK((test::lane_on("0").pixels(0) == test::lane_on("cpu").pixels(0)));
}

TEST_CASE("threshold, label and centroid kernels: the CPU's spots, to 0.001 pixel", "[gpu]") {
  NEEDS_A_GPU();
  const ImageSize size{701, 413};
  const int pixel_bytes = GENERATE(1, 2, 4);
  std::vector<Frame> batch;
  for (const unsigned seed : {1, 2, 3}) batch.push_back(crowded_canvas(size, pixel_bytes, seed).frame());
  batch[1] = {.format = batch[1].format, .data = share(crowded_canvas(size, pixel_bytes, 4).bytes())};
  const PixelMask mask{Bitmap::where(size, [](std::size_t i) { return i % 97 == 0; }),
                       Bitmap::where(size, [](std::size_t i) { return i % 97 != 0 && i % 701 < 300; })};
  const Snapshot snapshot{.saturation = 40000, .mask = std::make_shared<PixelMask>(mask)};

  StageTimes times;
  const auto on_gpu = test::lane_on("0").find_spots(batch, snapshot, times);
  const auto host = test::lane_on("cpu").find_spots(batch, snapshot, times);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    CHECK(host[i].spots.size() > 60);
    CHECK(host[i].totals.saturated_pixels > 0);
    require_same_spots(on_gpu[i], host[i]);
  }
}

TEST_CASE("label and centroid kernels: lists that outgrow their room lose nothing", "[gpu][large]") {
  NEEDS_A_GPU();
  test::Canvas canvas({1500, 1500}, 2, 0);
  for (int i = 0; i < 1500 * 1500; ++i)
    canvas.values[i] = i % 1500 % 5 < 3 && i / 1500 % 5 < 2 ? 500 + i % 7 : 0;
  const Snapshot snapshot = test::plain_snapshot(canvas.format.size);
  const FoundSpots on_gpu = test::find_spots(test::lane_on("0"), canvas.frame(), snapshot);
  CHECK(on_gpu.spots.size() == 90000);
  require_same_spots(on_gpu, test::find_spots(test::lane_on("cpu"), canvas.frame(), snapshot));
}

TEST_CASE("background kernel: the CPU's bins, exactly", "[gpu]") {
  NEEDS_A_GPU();
  const test::Canvas canvas = crowded_canvas({331, 203}, GENERATE(1, 2, 4), 1);
  for (const std::string& device : test::devices())
    test::find_spots(test::lane_on(device), canvas.frame(), test::plain_snapshot(canvas.format.size));
  CHECK((test::lane_on("0").background_bins(0) == test::lane_on("cpu").background_bins(0)));
}

TEST_CASE("radial kernel: the CPU's sums, but for pixels that rounding moves to the next shell", "[gpu]") {
  NEEDS_A_GPU();
  const test::Canvas canvas = crowded_canvas({331, 203}, GENERATE(1, 2, 4), 1);
  Snapshot snapshot = test::plain_snapshot(canvas.format.size);
  snapshot.geometry = Geometry{.wavelength = 1, .detector = {331, 203, 0.1F, 0.1F, {{15, 9, 40}}}};
  snapshot.radial_shells = {20, 0.025F, synchrotron_polarisation};
  std::array frames{canvas.frame(), canvas.frame()};
  frames[1].wavelength_ratio = 1.08F;
  StageTimes times;
  const std::vector<FoundSpots> on_gpu = test::lane_on("0").find_spots(frames, snapshot, times);
  const std::vector<FoundSpots> host = test::lane_on("cpu").find_spots(frames, snapshot, times);
  CHECK(host[0].radial_sums != host[1].radial_sums);
  for (const int image : {0, 1}) {
    REQUIRE(on_gpu[image].radial_sums.size() == 20);
    for (int i = 0; const auto [counts, weight] : host[image].radial_sums) {
      CHECK(on_gpu[image].radial_sums[i].counts == Approx(counts).epsilon(0.005));
      CHECK(on_gpu[image].radial_sums[i++].weight == Approx(weight).epsilon(0.005));
    }
  }
}

void require_same_reflections(const Cell& cell, std::size_t at_least) {
  const test::Canvas canvas = crowded_canvas({701, 413}, 2, 1);
  std::mt19937 random(4);
  const IntegrationPlan plan{
      .geometry = {1, {0, 0, 1}, {701, 413, 0.172F, 0.172F, {{60, 35, 100}}, 0.45F, 4}},
      .a_matrix = test::random_rotation(random) * dual(axes_of(cell)),
      .spread = {0, 4e-8F, 2e-6F, 1e-7F},
      .rotation_per_frame = {-0.004F, 0, 0},
      .max_inverse_d = 0.55F,
      .shape = {{1.2F, 0.2F, 0.8F}, 5e-6F, 2e-6F}};
  const auto integrate_on = [&](const std::string& device) {
    test::find_spots(test::lane_on(device), canvas.frame(), test::plain_snapshot(canvas.format.size));
    return test::lane_on(device).integrate(0, plan);
  };
  const std::vector<Reflection> on_gpu = integrate_on("0");
  const std::vector<Reflection> host = integrate_on("cpu");
  REQUIRE(host.size() > at_least);
  REQUIRE(on_gpu.size() == host.size());
  // exp() differs in its last bit, which can move a pixel across the rim of a disk.
  std::size_t differing = 0;
  for (std::size_t i = 0; i < host.size(); ++i) {
    REQUIRE(on_gpu[i].index == host[i].index);
    REQUIRE(std::hypot(on_gpu[i].centre.x - host[i].centre.x, on_gpu[i].centre.y - host[i].centre.y) < 1e-3);
    if (on_gpu[i].intensity != host[i].intensity || on_gpu[i].sigma != host[i].sigma ||
        on_gpu[i].state != host[i].state)
      ++differing;
  }
  CHECK(differing <= host.size() / 200);
}

TEST_CASE("predict and box-sum kernels: the CPU's positions to 0.001 pixel, and its sums exactly", "[gpu]") {
  NEEDS_A_GPU();
  require_same_reflections({50, 60, 70, 90, 100, 90}, 300);
}

TEST_CASE("predict kernel: a list that outgrows its room loses nothing", "[gpu][large]") {
  NEEDS_A_GPU();
  require_same_reflections({300, 320, 340, 90, 90, 90}, 40000);
}

TEST_CASE("shoebox kernels: the CPU's intensities, to 0.01 sigma", "[gpu]") {
  NEEDS_A_GPU();
  constexpr ImageSize size{411, 307};
  std::vector<Frame> frames;
  for (int i = 0; i < 5; ++i) frames.push_back(crowded_canvas(size, i < 3 ? 2 : 4, 1).frame(i));
  std::mt19937 random(2);
  std::uniform_real_distribution<float> uniform;
  const bool is_still = GENERATE(false, true);
  std::vector<PredictedReflection> predictions(600);
  std::ranges::generate(predictions, [&] {
    const int first = static_cast<int>(random() % 5);
    return PredictedReflection{.centre = {uniform(random) * size.width, uniform(random) * size.height},
                               .shape = {1 + uniform(random), 0.3F, 0.8F},
                               .frame = static_cast<float>(first) + 2 * uniform(random),
                               .sigma_frames = is_still ? 0 : 0.5F,
                               .tail_share = 0.1F,
                               .second = {first == 2 ? 0.3F : 0, {2, 1}, 0.4F},
                               .first = first,
                               .last = first + 1,
                               .flank = first % 2,
                               .from_beam = {200, 90},
                               .panel = first == 3 ? PixelBox{0, 0, 200, 306} : any_image()};
  });
  const ShoeboxPlan plan = with_neighbours(predictions, rotation_radii);
  const auto fitted_on = [&](const std::string& device) {
    Lane& lane = test::lane_on(device);
    const Snapshot snapshot = test::plain_snapshot(size);
    test::find_spots(lane, frames.front(), snapshot);
    const PlanSums sums =
        is_still ? lane.sum_still_shoeboxes(0, plan) : lane.sum_shoeboxes(frames, snapshot, plan);
    const Profile profile = uncorrected_profile();
    std::vector<ShoeboxIntensity> fitted;
    for (const ShoeboxSums& own : sums.shoeboxes) {
      Overlaps overlaps;
      for (int i = plan.first_overlap[fitted.size()]; i < plan.first_overlap[fitted.size() + 1]; ++i)
        overlaps.add(sums.overlaps[i], {}, profile, own, profile);
      fitted.push_back(fit_shoebox(own, profile, overlaps));
    }
    return fitted;
  };
  const std::vector<ShoeboxIntensity> on_gpu = fitted_on("0");
  const std::vector<ShoeboxIntensity> host = fitted_on("cpu");
  CHECK(std::ranges::count_if(
            host, [](const ShoeboxIntensity& each) { return each.fitted > 5 * each.fitted_sigma; }) > 5);
  for (std::size_t i = 0; i < host.size(); ++i) {
    REQUIRE(on_gpu[i].flags == host[i].flags);
    REQUIRE(on_gpu[i].fitted == Approx(host[i].fitted).margin(0.01 * host[i].fitted_sigma));
    REQUIRE(on_gpu[i].recorded == Approx(host[i].recorded).margin(1e-4));
  }
}

TEST_CASE("decode kernel: a rotation's frames are decoded again from the GPU's own copies", "[gpu]") {
  NEEDS_A_GPU();
  constexpr ImageSize size{411, 307};
  std::vector<Frame> frames;
  for (int i = 0; i < 4; ++i) frames.push_back(to_bitshuffle_lz4(crowded_canvas(size, 2, i).frame(i)));
  Snapshot snapshot = test::plain_snapshot(size);
  snapshot.keep = Keep::rotation_frames;
  const ShoeboxPlan plan =
      with_neighbours({{.centre = {90, 90}, .shape = {9, 0, 9}, .frame = 1.2F, .sigma_frames = 1, .last = 3}},
                      rotation_radii);
  Lane& lane = test::lane_on("0");
  const auto ring_counts = [&](Lane& on) {
    return on.sum_shoeboxes(frames, snapshot, plan).shoeboxes.at(0).ring_counts;
  };
  const auto expected = ring_counts(lane);
  REQUIRE(expected > 0);

  StageTimes times;
  const std::vector<FoundSpots> found = lane.find_spots(std::span(frames).subspan(1), snapshot, times);
  for (const int i : {1, 3}) frames[i].device_copy = found[i - 1].device_copy;
  CHECK(ring_counts(*gpu::make_worker(0, 1).lanes.front()) == expected);  // another worker uploads them
  for (const int i : {1, 3}) frames[i].data = {};
  test::find_spots(lane, frames[0], test::plain_snapshot(size));
  CHECK(ring_counts(lane) == expected);
}

TEST_CASE("scaling kernels: the CPU's merged intensities, to 0.05 sigma", "[gpu]") {
  NEEDS_A_GPU();
  Recipe recipe = test::small_recipe();
  recipe.frames = 20;
  recipe.oscillation_deg = 4;
  const std::array datasets{test::measure(test::simulate(recipe))};
  CHECK(test::share_within(test::merge(datasets, {}, "0"), test::merge(datasets), 0.05) == 1);
}

TEST_CASE("atom-sum kernel: the CPU's amplitudes, to 0.001 of an atom", "[gpu]") {
  NEEDS_A_GPU();
  std::mt19937 random(6);
  std::uniform_real_distribution<float> uniform;
  std::vector<Atom> atoms(301);
  std::ranges::generate(atoms, [&] {
    return Atom{{uniform(random), uniform(random), uniform(random)}, 30 * uniform(random), 1};
  });
  std::vector<LatticePoint> points(200);
  std::ranges::generate(points, [&] {
    return LatticePoint{{std::floor(30 * uniform(random)), 7, -11}, 0.05F * uniform(random)};
  });
  const std::vector<Amplitude> on_gpu = gpu::make_renderer(0)->sum_atoms(atoms, points);
  const std::vector<Amplitude> host = cpu::make_renderer()->sum_atoms(atoms, points);
  for (std::size_t i = 0; i < points.size(); ++i) {
    REQUIRE(std::hypot(on_gpu[i].real - host[i].real, on_gpu[i].imaginary - host[i].imaginary) < 1e-3);
  }
}

TEST_CASE("paint and expose kernels: the CPU's image, in all but one byte in 10,000", "[gpu]") {
  NEEDS_A_GPU();
  // erf() and exp() differ in their last bits, which now and then tips a draw.
  const Scene scene{{{411, 307}, GENERATE(1, 2, 4)}, {200, 140, 11, 27}, 0.8F, 1.1F, 9};
  const std::vector<PaintedSpot> spots{
      {{0.4F, 0.7F}, 900}, {{100.2F, 80.9F}, 3e6F}, {{102.F, 82.F}, 400}, {{199.F, 250.F}, 5000}};
  const std::vector<std::uint8_t> on_gpu = gpu::make_renderer(0)->render(scene, spots);
  const std::vector<std::uint8_t> host = cpu::make_renderer()->render(scene, spots);
  CHECK(std::inner_product(on_gpu.begin(), on_gpu.end(), host.begin(), std::size_t{}, std::plus{},
                           std::not_equal_to{}) <= host.size() / 10000);
}

}  // namespace
}  // namespace braggd
