// Runs a batch as three Slurm jobs: its first step, an array of its parts, and its last step.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "daemon/options/options.hpp"
#include "ingest/files/data_sets.hpp"

namespace braggd {

/// The jobs run this same command, with a step and a plan that lists the data sets. Throws if sbatch fails.
void submit_to_slurm(std::span<const FoundDataSet> data_sets, std::span<const int> parts,
                     const Options& options);

struct BatchPlan {
  std::vector<FoundDataSet> data_sets;
  std::vector<int> parts;  // those that were not done when the jobs were submitted
};

/// Throws InputError.
BatchPlan read_plan(const std::filesystem::path& path);

/// The share of the plan's parts that falls to this task of the array.
std::vector<int> parts_of_this_task(const BatchPlan& plan);

}  // namespace braggd
