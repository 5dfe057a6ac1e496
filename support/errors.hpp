// The exceptions for bad input and for a failed GPU.
#pragma once

#include <stdexcept>

namespace braggd {

/// A file, message or setting that cannot be used. It ends a command with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Pixel data that cannot be decoded. It fails one frame.
struct CorruptFrame : InputError {
  using InputError::InputError;
};

/// A GPU that reported an error or stopped answering. It is not used again.
struct GpuFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace braggd
