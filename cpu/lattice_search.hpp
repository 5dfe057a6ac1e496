// The CPU's implementation of the searches that indexing needs.
#pragma once

#include <memory>

#include "model/backend/lattice_search.hpp"

namespace braggd::cpu {

std::unique_ptr<LatticeSearch> make_lattice_search();

}  // namespace braggd::cpu
