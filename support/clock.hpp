// The monotonic clock that is used for durations and timeouts.
#pragma once

#include <chrono>

namespace braggd {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

}  // namespace braggd
