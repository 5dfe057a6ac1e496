#pragma once

#include "model/measurement.hpp"

namespace braggd {

/// A file in the temporary folder that has no name, and so goes with the process. Throws std::system_error.
std::shared_ptr<MeasurementStore> make_scratch_store();

}  // namespace braggd
