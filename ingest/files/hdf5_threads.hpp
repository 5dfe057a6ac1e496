#pragma once

namespace braggd::hdf5 {

/// Series' files are read and written on several threads at once. Throws if the library is not built for
/// that.
void require_thread_safety();

}  // namespace braggd::hdf5
