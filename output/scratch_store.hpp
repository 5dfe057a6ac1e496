// Keeps intensities and messages on disk, so that a long series need not fit in memory.
#pragma once

#include "support/store.hpp"

namespace braggd {

/// A store in an unnamed temporary file, which disappears with the process. Its reads and writes throw
/// std::system_error.
std::shared_ptr<Store> make_scratch_store();

}  // namespace braggd
