// The summary's fields about the finished data. docs/finishing.md describes them.
#pragma once

#include "model/results/finished.hpp"
#include "support/json.hpp"

namespace braggd {

constexpr const char* first_look_note =
    "This is a first look, after a rigid-body fit and scaling alone. Refine the model before you conclude "
    "anything.";

/// The fields are null if `data` is.
Json finished_fields(const FinishedData* data);

/// One wavelength or state. `finished` is null until the final merge.
Json part_fields(const MergedPart& part, const FinishedPart* finished);

}  // namespace braggd
