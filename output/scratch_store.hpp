#pragma once

#include "support/store.hpp"

namespace braggd {

/// A file in the temporary folder that has no name, and so goes with the process. Throws std::system_error.
std::shared_ptr<Store> make_scratch_store();

}  // namespace braggd
