#pragma once

#include <memory>

#include "model/direction_search.hpp"

namespace braggd::cpu {

std::unique_ptr<DirectionSearch> make_direction_search();

}  // namespace braggd::cpu
