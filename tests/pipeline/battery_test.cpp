// `./run battery`: 24 simulated crystals from images to merged data, with nothing given.
#include <fmt/format.h>
#include <boost/crc.hpp>

#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

struct Trial {
  const char* space_group;
  Cell cell;
  const char* trait = "";
  void (*change)(Recipe&) = [](Recipe&) {};
};

const std::array<Trial, 24> trials{{
    {"P1",
     {29, 35, 41, 84, 105, 110},
     "small cell",
     [](Recipe& r) {
       r.resolution = 1.7F;
       r.b_factor = 8;
       r.counts = 6000;
     }},
    {"P21", {36, 47, 58, 90, 103, 90}},
    {"P21", {45, 62, 54, 90, 90.2, 90}, "pseudo-orthorhombic"},
    {"C2",
     {104, 49, 46, 90, 106, 90},
     "vertical axis",
     [](Recipe& r) {
       r.rotation_axis = {0, 1, 0};
     }},
    {"P212121", {49, 61, 72, 90, 90, 90}, "32 bits", [](Recipe& r) { r.bits = 32; }},
    {"P212121", {59, 59.3, 70, 90, 90, 90}, "pseudo-tetragonal"},
    {"P21212", {56, 81, 44, 90, 90, 90}, "absorbing", [](Recipe& r) { r.absorption = 1; }},
    {"C2221", {60, 92, 68, 90, 90, 90}, "weak", [](Recipe& r) { r.counts = 200; }},
    {"I222", {74, 86, 97, 90, 90, 90}, "flickering beam", [](Recipe& r) { r.flicker = 0.15F; }},
    {"F222", {80, 104, 121, 90, 90, 90}},
    {"P41", {55, 55, 72, 90, 90, 90}, "twinned", [](Recipe& r) { r.twin_fraction = 0.2F; }},
    {"I4",
     {84, 84, 43, 90, 90, 90},
     "8 bits, overloads",
     [](Recipe& r) {
       r.bits = 8;
       r.counts = 600;
     }},
    {"P43212", {79.1, 79.1, 37.9, 90, 90, 90}},
    {"P41212", {58, 58, 151, 90, 90, 90}, "long axis", [](Recipe& r) { r.resolution = 2.7F; }},
    {"I4122", {88, 88, 79, 90, 90, 90}, "damaged", [](Recipe& r) { r.damage_b_factor = 35; }},
    {"P3221", {53, 53, 101, 90, 90, 120}, "turning backwards", [](Recipe& r) { r.oscillation_deg = -0.5; }},
    {"P312", {64, 64, 51, 90, 90, 120}, "mosaic", [](Recipe& r) { r.mosaicity_deg = 0.4F; }},
    {"H3", {83, 83, 36, 90, 90, 120}},
    {"H32", {84, 84, 112, 90, 90, 120}, "wide spots", [](Recipe& r) { r.spot_sigma_px = 1.5F; }},
    {"P65",
     {69, 69, 48, 90, 90, 120},
     "fine slices",
     [](Recipe& r) {
       r.oscillation_deg = 0.1;
       r.frames = 900;
     }},
    {"P6122",
     {78, 78, 112, 90, 90, 120},
     "wide slices",
     [](Recipe& r) {
       r.oscillation_deg = 1;
       r.frames = 120;
     }},
    {"P213", {87, 87, 87, 90, 90, 90}, "high background", [](Recipe& r) { r.background = 20; }},
    {"I213", {78, 78, 78, 90, 90, 90}},
    {"F4132", {160, 160, 160, 90, 90, 90}, "45 degrees", [](Recipe& r) { r.frames = 90; }},
}};

/// Of every merged number, so that two builds can be shown to agree to the bit.
std::uint32_t checksum(const MergedData& merged) {
  const std::vector<float> numbers = test::merged_numbers(merged);
  boost::crc_32_type crc;
  crc.process_bytes(numbers.data(), numbers.size() * sizeof(float));
  return crc.checksum();
}

void run_trial(const Trial& trial) {
  Recipe recipe{.frames = 300,
                .oscillation_deg = 0.5,
                .resolution = 2.3F,
                .cell = trial.cell,
                .space_group = trial.space_group,
                .counts = 2000,
                .damage_b_factor = 3,
                .absorption = 0.2F,
                .flicker = 0.02F};
  recipe.seed = &trial - trials.data() + 1;
  trial.change(recipe);
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = test::process(simulation, test::devices().back());
  INFO(trial.space_group << " " << trial.trait);
  REQUIRE(series.reduced.merged);
  const MergeReport& report = series.reduced.merged->report;
  const ShellStatistics& overall = report.statistics.overall;
  const test::MergeScore score = test::score(*series.reduced.merged, simulation);
  const auto [least, most] = std::ranges::minmax(test::deviations_by_tenth(*series.reduced.merged));
  fmt::print("{:<11}{:<21}{:<11}{:<6}{:>7.4f}{:>8.3f}{:>7.3f}{:>8.1f}{:>7.2f}-{:.2f}  {:08x}\n",
             simulation.crystal().space_group, trial.trait, report.space_group,
             score.space_group_right ? "yes" : "NO", score.cc, score.cc_anomalous, overall.r_meas.value_or(0),
             overall.i_over_sigma.value_or(0), least, most, checksum(*series.reduced.merged));
  std::fflush(stdout);
  CHECK(score.space_group_right);
  CHECK(score.cc > 0.98);
  CHECK(least > 0.85);
  CHECK(most < 1.2);
}

TEST_CASE("the whole battery is reduced", "[.battery]") {
  fmt::print("{:<11}{:<21}{:<11}{:<6}{:>7}{:>8}{:>7}{:>8}{:>12}{:>10}\n", "crystal", "", "found", "right",
             "CC", "CC anom", "Rmeas", "I/sigma", "deviations", "checksum");
  for (const Trial& trial : trials) run_trial(trial);
}

TEST_CASE("the battery's shortest series are reduced") {
  for (const int trial : {20, 23}) run_trial(trials.at(trial));
}

}  // namespace
}  // namespace braggd
