// Symmetry, scaling and merging, on observations that are made straight from the truth.
#include "cpu/worker.hpp"
#include "crystal/merging/recover_orientations.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Recipe sweep_of(const std::string& space_group, const Cell& cell) {
  return {.frames = 90,
          .oscillation_deg = 2,
          .resolution = 3,
          .cell = cell,
          .space_group = space_group,
          .damage_b_factor = 8};
}

Cell cell_for(const gemmi::SpaceGroup& group) {
  switch (group.crystal_system()) {
    case gemmi::CrystalSystem::Triclinic: return {33, 37, 44, 82, 103, 109};
    case gemmi::CrystalSystem::Monoclinic: return {53, 37, 44, 90, 106, 90};
    case gemmi::CrystalSystem::Orthorhombic: return {46, 52, 67, 90, 90, 90};
    case gemmi::CrystalSystem::Tetragonal: return {48, 48, 61, 90, 90, 90};
    case gemmi::CrystalSystem::Cubic: return {60, 60, 60, 90, 90, 90};
    default: return {47, 47, 69, 90, 90, 120};
  }
}

TEST_CASE(
    "each of the 65 Sohncke groups is found, with no alternative but one that intensities cannot tell") {
  int groups = 0;
  for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
    if (!group.is_sohncke() || !group.is_reference_setting()) continue;
    INFO(group.xhm());
    const Simulation simulation = test::simulate(sweep_of(group.xhm(), cell_for(group)));
    const MergedData merged = test::merge(std::array{test::measure(simulation)});
    const test::MergeScore score = test::score(merged, simulation);
    CHECK(score.space_group_right);
    CHECK(score.cc > 0.99);
    const bool same_absences = std::ranges::count(std::array{23, 24, 197, 199}, group.number) > 0;
    CHECK(merged.report.alternatives.size() == (group.is_enantiomorphic() || same_absences ? 1 : 0));
    ++groups;
  }
  CHECK(groups == 65);
}

TEST_CASE("observations that mostly have no photon do not shrink the error model's sigmas") {
  const Simulation simulation = test::simulate(sweep_of("P41212", {48, 48, 61, 90, 90, 90}));
  Dataset dataset = test::measure(simulation);
  std::vector<Observation> all = dataset.observations.read(0, std::exchange(dataset.observations.count, 0));
  std::mt19937 random(simulation.recipe().seed);
  for (Observation& each : all) {
    const double inverse_d = norm(dataset.sweeps[0].a_matrix * to_vector(each.index));
    // The mean falls from 30 photons at low resolution to 0.1 at the edge.
    each.intensity =
        static_cast<float>(std::poisson_distribution<>(30 * std::exp(-50 * square(inverse_d)))(random));
    each.sigma = std::sqrt(std::max(each.intensity, 1.0F));
    each.intensity_per_count = 1;
  }
  dataset.observations.append(all);
  CHECK(test::merge(std::array{dataset}, {"P41212"}).report.errors.poisson == Approx(1).margin(0.12));
}

TEST_CASE("a space group is scored as right only if intensities cannot tell it from the truth") {
  const Simulation simulation = test::simulate(sweep_of("P41212", {48, 48, 61, 90, 90, 90}));
  const std::array datasets{test::measure(simulation)};
  for (const std::string group : {"P41212", "P43212", "P42212", "P4122", "P41", "P212121"}) {
    INFO(group);
    CHECK(test::score(test::merge(datasets, {group}), simulation).space_group_right ==
          (group == "P41212" || group == "P43212"));
  }
}

TEST_CASE("a cell with more symmetry than its crystal does not fool the Laue group") {
  const auto [group, cell] = GENERATE(table<std::string, Cell>({{"P1", {40, 40, 40, 90, 90, 90}},
                                                                {"P21", {44, 61, 53, 90, 90.1, 90}},
                                                                {"P212121", {50, 50.1, 61, 90, 90, 90}},
                                                                {"C2221", {45, 78, 52, 90, 90, 90}}}));
  const Simulation simulation = test::simulate(sweep_of(group, cell));
  CHECK(test::merge(std::array{test::measure(simulation)}).report.space_group ==
        simulation.crystal().space_group);
}

TEST_CASE("a screw axis that was never measured is reported as an alternative") {
  const Simulation simulation = test::simulate(sweep_of("P21", {53, 37, 44, 90, 106, 90}));
  Dataset dataset = test::measure(simulation);
  std::vector<Observation> all = dataset.observations.read(0, std::exchange(dataset.observations.count, 0));
  std::erase_if(all, [&](const Observation& each) {
    return norm(cross(unit(dataset.sweeps[0].a_matrix * to_vector(each.index)),
                      unit(simulation.a_matrix(0)->b))) < 0.01F;
  });
  dataset.observations.append(all);
  const MergeReport report = test::merge({&dataset, 1}).report;
  CHECK(report.space_group == "P 1 21 1");
  CHECK(report.alternatives == std::vector<std::string>{"P 1 2 1"});
}

TEST_CASE("a live merge that keeps its judgement of the symmetry still takes in new observations") {
  Dataset dataset = test::measure(test::simulate(sweep_of("P212121", {46, 52, 67, 90, 90, 90})));
  std::vector<Observation> all = dataset.observations.read(0, std::exchange(dataset.observations.count, 0));
  const auto is_general = [](const Observation& each) {
    return each.index.h * each.index.k * each.index.l != 0;
  };
  const auto zonal = std::ranges::stable_partition(all, is_general);
  const std::unique_ptr<ScaleFitter> fitter = cpu::make_scale_fitter();
  LiveMerge live({});
  const auto update = [&](LiveMerge::Judging judging) {
    return live.update({&dataset, 1}, nullptr, *fitter, judging);
  };
  dataset.observations.append(std::span(all.begin(), zonal.begin()));
  const MergedData without_axes = update(LiveMerge::Judging::if_in_doubt);
  REQUIRE(!without_axes.report.alternatives.empty());

  dataset.observations.append(std::span(zonal));
  const MergedData kept = update(LiveMerge::Judging::if_in_doubt);
  CHECK(kept.report.alternatives == without_axes.report.alternatives);
  CHECK(kept.report.coverage.completeness > without_axes.report.coverage.completeness + 0.05);
  const MergedData judged = update(LiveMerge::Judging::always);
  CHECK(judged.report.space_group == "P 21 21 21");
  CHECK(judged.report.alternatives.empty());
}

TEST_CASE("a given space group and cell are obeyed, and those that cannot be are refused") {
  const std::array datasets{test::measure(test::simulate(sweep_of("P212121", {46, 52, 67, 90, 90, 90})))};
  CHECK(test::merge(datasets, {.space_group = "P1"}).report.space_group == "P 1");
  CHECK(test::merge(datasets, {.space_group = "P 2 21 21"}).report.space_group == "P 2 21 21");
  const MergeReport report = test::merge(datasets, {.cell = Cell{67, 46, 52, 90, 90, 90}}).report;
  CHECK(report.cell[0] == Approx(67));
  CHECK(report.cell[1] == Approx(46));
  for (const char* group : {"P21", "P21212"})
    CHECK(test::merge(datasets, {group, Cell{52, 67, 46, 90, 90, 90}}).report.cell[1] == Approx(67));
  CHECK_THROWS_AS(test::merge(datasets, {.space_group = "P6"}), NotMerged);
  CHECK_THROWS_AS(test::merge(datasets, {.cell = Cell{80, 46, 52, 90, 90, 90}}), NotMerged);
}

TEST_CASE("a body-centred monoclinic name gets its least oblique cell") {
  const std::array datasets{test::measure(test::simulate(sweep_of("I2", {50, 60, 70, 90, 100, 90})))};
  CHECK(test::merge(datasets, {.space_group = "I2"}).report.cell[4] == Approx(100));
}

TEST_CASE("scales and B factors are recovered, outliers go, and sigmas are honest") {
  Recipe recipe = sweep_of("P43212", {79, 79, 38, 90, 90, 90});
  recipe.resolution = 2.4F;
  const Simulation simulation = test::simulate(recipe);
  Dataset dataset = test::measure(simulation);
  constexpr int zingers = 100;
  for (int i = 0; i < zingers; ++i) {
    std::vector<Observation> one = dataset.observations.read(dataset.observations.count * i / zingers, 1);
    one[0].intensity = 5 * one[0].intensity + 2000;
    dataset.observations.write(dataset.observations.count * i / zingers, one);
  }
  const MergedData merged = test::merge({&dataset, 1}, {}, GENERATE(from_range(test::devices())));
  const std::vector<FrameScale>& scales = merged.sweeps.at(0).scales;
  CHECK(std::log(scales[28].scale / scales[84].scale) == Approx(0.8).margin(0.03));
  CHECK(scales[85].b_factor - scales[4].b_factor == Approx(0.9 * recipe.damage_b_factor).margin(0.5));
  CHECK(static_cast<double>(merged.report.rejected) == Approx(zingers).margin(15));
  CHECK(test::score(merged, simulation).cc_anomalous > 0.9);
  for (const double deviation : test::deviations_by_tenth(merged)) CHECK(deviation == Approx(1).margin(0.1));
}

TEST_CASE("a member with errors that its sigmas omit is left out, although it is of the same structure") {
  Recipe recipe = sweep_of("P43212", {79, 79, 38, 90, 90, 90});
  recipe.frames = 20;
  std::vector<Dataset> datasets;
  for (; recipe.mount < 6; ++recipe.mount) datasets.push_back(test::measure(test::simulate(recipe)));
  const Stored<Observation>& spoilt = datasets[2].observations;
  std::vector<Observation> observations = spoilt.read(0, spoilt.count);
  std::mt19937 random(1);
  for (Observation& each : observations) each.intensity *= std::normal_distribution<float>(1, 0.3F)(random);
  spoilt.write(0, observations);
  const std::vector<MemberReport> members = test::merge(datasets).report.members;
  CHECK(std::ranges::count_if(members, &MemberReport::is_left_out) == 1);
  CHECK(members.at(2).is_left_out());
  CHECK(members[2].cc.value() > 0.86);  // which alone would keep it in the cluster
}

TEST_CASE("measurements that do not fit in memory are all merged") {
  const std::array datasets{test::measure(test::simulate(sweep_of("P21", {53, 37, 44, 90, 106, 90})))};
  const MergedData whole = test::merge(datasets);
  const MergedData sorted =
      test::merge(datasets, {.most_in_memory = static_cast<std::size_t>(datasets[0].observations.count / 3)});
  CHECK(static_cast<double>(sorted.observations.count) == Approx(whole.observations.count).epsilon(0.001));
  CHECK(std::ranges::equal(sorted.reflections, whole.reflections, {}, &MergedReflection::index,
                           &MergedReflection::index));
  CHECK(sorted.report.statistics.overall.r_meas.value() ==
        Approx(whole.report.statistics.overall.r_meas.value()).epsilon(0.1));
}

TEST_CASE("a sweep's orientation is recovered from its angles") {
  Dataset dataset = test::measure(test::simulate(sweep_of("P1", {33, 37, 44, 82, 103, 109})));
  Sweep& sweep = dataset.sweeps[0];
  const Mat3 truth = std::exchange(sweep.a_matrix, rotation({0, 0.6F, 0.8F}, 1) * sweep.a_matrix);
  sweep.oriented = false;
  recover_orientations(dataset);
  CHECK(sweep.oriented);
  CHECK(norm(sweep.a_matrix.a - truth.a) + norm(sweep.a_matrix.b - truth.b) < 1e-5);
}

}  // namespace
}  // namespace braggd
