#include <random>

#include "crystal/finishing/finish.hpp"
#include "crystal/finishing/reference_match.hpp"
#include "crystal/finishing/wilson.hpp"
#include "crystal/maps/fourier.hpp"
#include "crystal/merging/equivalents.hpp"
#include "pipeline/advice/decisions.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

/// How a made-up observation departs from its true intensity, as multiples of the mean intensity.
struct MadeUpErrors {
  float noise = 0.05F;  // its sigma says so
  float change{};       // the same for all the changed observations of a reflection, and not in its sigma
};

constexpr float made_up_b = 30;

/// Ten observations of each reflection to 2.5 angstrom, on 100 frames that two lattices share.
MergedData made_up_merge(const std::function<MadeUpErrors(float frame, Vec3 q)>& errors_at,
                         float anomalous = 0) {
  const Cell cell{40, 45, 50, 90, 90, 90};
  const CrystalSymmetry symmetry(cell, "P 21 21 21");
  MergedData data{.report = {.space_group = "P 21 21 21", .cell = cell, .resolution = 2.5},
                  .sweeps = std::vector(2, ScaledSweep{.sweep = {.frames = 100}, .batch_offset = 1}),
                  .observations = {make_memory_store()}};
  std::vector<Agreement> agreements;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (const Miller index : symmetry.unique_reflections(2.5)) {
    const Vec3 q = dual(symmetry.axes()) * to_vector(index);
    const float mean = 1000 * std::exp(-made_up_b * dot(q, q) / 2);
    const float truth = mean * std::exponential_distribution<float>()(random);
    const float change = mean * normal(random);
    const float half_difference = symmetry.is_centric(index) ? 0 : anomalous * mean * normal(random);
    std::vector<Equivalent> equivalents;
    for (int i = 0; i < 10; ++i) {
      const float frame = std::uniform_real_distribution<float>(0, 100)(random);
      const MadeUpErrors errors = errors_at(frame, q);
      const int sign = i % 2 == 0 ? 1 : -1;
      const Observation observation{.index = {sign * index.h, sign * index.k, sign * index.l},
                                    .sweep = i / 5,
                                    .frame = frame,
                                    .intensity = truth + static_cast<float>(sign) * half_difference +
                                                 errors.change * change +
                                                 errors.noise * mean * normal(random),
                                    .sigma = errors.noise * mean};
      equivalents.push_back({observation, symmetry.is_centric(index) ? 0 : i % 2});
      data.observations.append({&observation, 1});
    }
    const auto mate = [&](int sign) {
      return mean_of(equivalents, [&](const Equivalent& each) { return each.friedel_sign != sign; });
    };
    data.reflections.push_back({index, mate(-1), mate(1), mate(0)});
    agreements.push_back(agreement_of(equivalents, mate(-1), index));
  }
  data.report.statistics.agreements = std::make_shared<const std::vector<Agreement>>(agreements);
  return data;
}

TEST_CASE("French-Wilson amplitudes are those of cctbx") {
  // From fw_acentric and fw_centric of cctbx.french_wilson, with a sigma of 10 and a mean intensity of 100.
  // They interpolate in a table, which is good to about 0.01.
  const auto [intensity, centricity, amplitude, sigma] =
      GENERATE(table<float, Centricity, float, float>({{-20, Centricity::acentric, 1.708F, 0.841F},
                                                       {-20, Centricity::centric, 1.116F, 0.819F},
                                                       {0, Centricity::acentric, 2.536F, 1.091F},
                                                       {0, Centricity::centric, 1.799F, 1.175F},
                                                       {15, Centricity::acentric, 3.769F, 1.189F},
                                                       {15, Centricity::centric, 3.150F, 1.453F},
                                                       {400, Centricity::acentric, 19.975F, 0.250F},
                                                       {400, Centricity::centric, 19.983F, 0.250F}}));
  const Intensity found = french_wilson({intensity, 10}, 100, centricity);
  CHECK(found.value == Approx(amplitude).margin(0.02));
  CHECK(found.sigma == Approx(sigma).margin(0.02));
}

TEST_CASE("sound data keep all their frames, and are limited by the detector") {
  const FinishedData data = finish_data(made_up_merge([](float, Vec3) { return MadeUpErrors{}; }), {});
  CHECK(data.left_out.empty());
  CHECK(data.table.limited_by == LimitedBy::detector);
  CHECK(data.table.overall.d_min == Approx(2.5).margin(0.011));
  CHECK(data.table.overall.completeness == 1);
  CHECK(data.table.overall.anomalous_completeness == 1);
  CHECK(*data.table.overall.anomalous_signal == Approx(0.8).margin(0.04));
  CHECK(!data.table.anomalous_resolution);
}

TEST_CASE("frames that disagree, or are very weak, are named and left out unless all are to be kept") {
  const auto [errors, fault] = GENERATE(table<MadeUpErrors, FrameFault>(
      {{{.change = 0.7F}, FrameFault::disagrees}, {{.noise = 3}, FrameFault::weak}}));
  const MergedData merged =
      made_up_merge([bad = errors](float frame, Vec3) { return frame >= 80 ? bad : MadeUpErrors{}; });
  const FinishedData data = finish_data(merged, {});
  REQUIRE(data.left_out.size() == 1);
  CHECK(data.left_out.front().first_frame == 80);
  CHECK(data.left_out.front().last_frame == 99);
  CHECK(data.left_out.front().fault == fault);
  const FinishedData all = finish_data(merged, {.keep_all = true});
  CHECK(all.left_out.empty());
  CHECK(static_cast<double>(data.table.overall.observations) ==
        Approx(0.8 * static_cast<double>(all.table.overall.observations)).epsilon(0.02));
  CHECK(data.table.overall.cc_half > all.table.overall.cc_half);
}

TEST_CASE("the limit along an axis follows the signal in its direction") {
  const FinishedData data = finish_data(
      made_up_merge([](float, Vec3 q) { return MadeUpErrors{.noise = std::fabs(q.z) > 0.3F ? 100 : 0.05F}; }),
      {});
  CHECK(data.table.resolution_by_axis[0] < 2.6);
  CHECK(data.table.resolution_by_axis[1] < 2.6);
  CHECK(data.table.resolution_by_axis[2] > 3.0);
}

TEST_CASE("anomalous signal is found as far as it goes, and enough_data can wait for it") {
  const MergedData merged = made_up_merge(
      [](float, Vec3 q) { return MadeUpErrors{.noise = norm(q) * 3 > 1 ? 1 : 0.05F}; }, /*anomalous=*/0.05F);
  const MergeReport report{
      .statistics = {.anomalous_resolution = finish_data(merged, {}).table.anomalous_resolution}};
  CHECK(report.statistics.anomalous_resolution.value_or(0) == Approx(3).margin(0.15));
  CHECK(has_anomalous_signal_wanted(report, {.thresholds = {{Threshold::target_anomalous_resolution, 3.5}}}));
  CHECK(
      !has_anomalous_signal_wanted(report, {.thresholds = {{Threshold::target_anomalous_resolution, 2.6}}}));
  CHECK(!has_anomalous_signal_wanted({}, {.thresholds = {{Threshold::target_anomalous_resolution, 10}}}));
}

TEST_CASE("a space group has as many other indexings as its lattice has spare symmetry") {
  const auto others = [](const char* group, Cell cell) {
    return other_indexings({.space_group = group, .cell = cell});
  };
  CHECK(others("P 41", {50, 50, 70, 90, 90, 90}) == std::vector<std::string>{"k,h,-l"});
  CHECK(others("P 31", {50, 50, 70, 90, 90, 120}).size() == 3);
  CHECK(others("R 3:H", {50, 50, 90, 90, 90, 120}).size() == 1);
  CHECK(others("I 2 3", {50, 50, 50, 90, 90, 90}).size() == 1);
  CHECK(others("P 43 21 2", {50, 50, 70, 90, 90, 90}).empty());
  CHECK(others("P 21 21 2", {50, 70, 70, 90, 90, 90}).empty());
}

TEST_CASE("structure factors by FFT are those of a direct sum, and their map peaks at the atom") {
  const CrystalSymmetry symmetry = GENERATE(CrystalSymmetry({30, 30, 35, 90, 90, 120}, "P 61"),
                                            CrystalSymmetry({40, 25, 30, 90, 125, 90}, "C 1 2 1"));
  const std::vector<ModelAtom> atom{{.position = {5, 7, 3}, .atomic_number = 6, .b_factor = 10}};
  const std::vector<Miller> indices = symmetry.unique_reflections(3);
  const StructureFactors factors = atom_factors(atom, symmetry, indices);
  const Vec3 site = project(dual(symmetry.axes()), atom.front().position);
  const Miller index{3, 1, 2};
  std::complex<double> sum;
  for (const gemmi::Op op : symmetry.operations()) {
    const auto [x, y, z] = op.apply_to_xyz({site.x, site.y, site.z});
    sum += std::polar(1.0, 2 * std::numbers::pi * (index.h * x + index.k * y + index.l * z));
  }
  const std::complex<double> found = atom_factors(atom, symmetry, {&index, 1}).front();
  // Carbon's form factor falls from 6 at the origin to 5.1 at 5 angstrom, where the B factor takes another
  // tenth.
  CHECK(std::arg(found / sum) == Approx(0).margin(0.01));
  CHECK(std::abs(found / sum) == Approx(5.3).margin(0.6));
  const DensityMap map(symmetry, indices, factors);
  CHECK(map.at(atom.front().position) == Approx(map.maxima(1).front().height).epsilon(0.05));
}

}  // namespace
}  // namespace braggd
