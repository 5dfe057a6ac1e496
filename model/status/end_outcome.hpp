// What became of the program that `--on-end` names.
#pragma once

#include <array>

namespace braggd {

enum class EndOutcome { ok, failed, timeout, skipped };
inline constexpr std::array end_outcome_names{"ok", "failed", "timeout", "skipped"};

}  // namespace braggd
