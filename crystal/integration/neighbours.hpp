#pragma once

#include <vector>

#include "model/shoebox.hpp"

namespace braggd {

/// Lists, for each passage, the others whose signal may reach its pixels or its background's on some frame.
ShoeboxPlan with_neighbours(std::vector<Passage> passages);

}  // namespace braggd
