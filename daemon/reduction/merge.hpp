// The merge of `braggd merge`, which also ends the commands that process several series.
#pragma once

#include <span>

#include "daemon/options/options.hpp"
#include "daemon/reduction/merge_inputs.hpp"

namespace braggd {

/// Merges and finishes the inputs, writes the files if there is an output folder, and prints the result.
/// Returns the exit status.
int merge_inputs(std::span<const MergeInput> inputs, const Options& options);

/// 3 if `--strict` was given and the data are unusable; otherwise 0.
inline int exit_status(const Verdict& verdict, const Options& options) {
  return options.strict && verdict.grade == Grade::unusable ? 3 : 0;
}

}  // namespace braggd
