// The program's commands. Each returns the exit status, and throws InputError for wrong usage or unreadable
// input.
#pragma once

#include "daemon/options/options.hpp"
#include "model/results/series.hpp"

namespace braggd {

int run_serve(const Options& options);
int run_check(const Options& options);
int run_process(const Options& options);
int run_batch(const Options& options);
int run_strategy(const Options& options);
int run_view(const Options& options);
int run_replay(const Options& options);
int run_relay(const Options& options);
int run_simulate(const Options& options);
int run_index(const Options& options);
int run_merge(const Options& options);
int run_export(const Options& options);
int run_demo(const Options& options);
int run_bench(const Options& options);

/// These throw InputError if options are missing, or do not go together.
void require_serve_options(const Options& options);
void require_relay_options(const Options& options);

}  // namespace braggd
