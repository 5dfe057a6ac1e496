#pragma once

#include <chrono>

namespace braggd {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

}  // namespace braggd
