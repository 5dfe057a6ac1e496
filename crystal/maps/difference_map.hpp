// The isomorphous difference map between two states of one crystal form.
#pragma once

#include <optional>

#include "model/results/finished.hpp"

namespace braggd {

/// `whole` has the model's phases, and the states are in its indexing. Empty if they share no phased
/// reflection.
std::optional<DifferenceMap> difference_map(const FinishedData& state, const FinishedData& first,
                                            const FinishedData& whole);

}  // namespace braggd
