// The check that the HDF5 library is thread-safe.
#pragma once

namespace braggd::hdf5 {

/// Throws unless the HDF5 library is thread-safe. braggd reads and writes HDF5 files on several threads at
/// once.
void require_thread_safety();

}  // namespace braggd::hdf5
