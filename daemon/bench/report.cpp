#include "daemon/bench/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
namespace {

bool meets_aim(const Figure& figure) {
  return figure.value >= figure.at_least.value_or(figure.value) &&
         figure.value <= figure.at_most.value_or(figure.value);
}

std::string aim_text(const Figure& figure) {
  if (!figure.at_least && !figure.at_most) return "";
  return fmt::format("{} {:g}: {}", figure.at_least ? "at least" : "at most",
                     figure.at_least ? *figure.at_least : *figure.at_most,
                     meets_aim(figure) ? "holds" : "missed");
}

/// The shortest possible time of each stage: the time to move its bytes once, at the GPU's measured
/// bandwidth. It is 0 for a stage that bandwidth does not limit.
StageTimes floors_of(const StageTable& table, const std::optional<gpu::GpuBandwidths>& ceilings) {
  StageTimes floors;
  if (!ceilings) return floors;
  floors[Stage::upload] = table.compressed_bytes / ceilings->bus;
  floors[Stage::decode] = (table.compressed_bytes + table.image_bytes) / ceilings->memory;
  floors[Stage::spots] = table.image_bytes / ceilings->memory;
  return floors;
}

void print_stages(const StageTable& table, const StageTimes& floors) {
  fmt::print("\n{}, {:.2f} MB each\n{:<12}{:>8}{:>12}{:>8}{:>15}\n", table.work, table.compressed_bytes / 1e6,
             "ms a frame", "alone", "under load", "floor", "floor / alone");
  for (std::size_t i = 0; i < stage_names.size(); ++i) {
    const double alone = table.alone.seconds.at(i), floor = floors.seconds.at(i);
    if (alone == 0) continue;
    fmt::print("{:<12}{:>8.3f}{:>12.3f}{}\n", stage_names.at(i), 1000 * alone,
               1000 * table.loaded.seconds.at(i),
               floor > 0 ? fmt::format("{:>8.3f}{:>13.0f} %", 1000 * floor, 100 * floor / alone) : "");
  }
}

}  // namespace

Json stage_milliseconds(const StageTimes& times) {
  Json stages;
  for (std::size_t i = 0; i < stage_names.size(); ++i)
    stages[stage_names.at(i)] = tidy(1000 * times.seconds.at(i), 4);
  return stages;
}

void BenchReport::require(const std::string& row, const std::string& what, double value, double least) {
  if (!(value >= least))
    wrong.push_back(fmt::format("row {}: {} is {:.4g}, and should be at least {}", row, what, value, least));
}

Json BenchReport::json() const {
  Json all = stills;
  for (const Figure& each : figures) {
    all["figures"].push_back({{"row", each.row},
                              {"what", each.what},
                              {"value", tidy(each.value, 4)},
                              {"unit", each.unit},
                              {"at_least", or_null(each.at_least)},
                              {"at_most", or_null(each.at_most)},
                              {"holds", meets_aim(each)}});
  }
  for (const StageTable& each : stages) {
    all["stages"].push_back({{"work", each.work},
                             {"compressed_bytes", std::llround(each.compressed_bytes)},
                             {"alone_ms", stage_milliseconds(each.alone)},
                             {"loaded_ms", stage_milliseconds(each.loaded)},
                             {"floor_ms", stage_milliseconds(floors_of(each, ceilings))}});
  }
  all["wrong"] = wrong;
  return all;
}

void BenchReport::print() const {
  for (const Figure& each : figures) {
    fmt::print("{:<9}{:<52}{:>10.{}f} {:<9} {}\n", each.row, each.what, each.value,
               each.value < 10     ? 3
               : each.value < 1000 ? 1
                                   : 0,
               each.unit, aim_text(each));
  }
  for (const StageTable& each : stages) print_stages(each, floors_of(each, ceilings));
  fmt::print("\n{}\n", wrong.empty() ? "Every result agrees with the truth."
                                     : fmt::format("WRONG\n{}", fmt::join(wrong, "\n")));
}

}  // namespace braggd
