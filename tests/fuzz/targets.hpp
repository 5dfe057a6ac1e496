#pragma once

#include <filesystem>

#include "model/experiment/frame.hpp"

namespace braggd::fuzz {

/// One file that the process may overwrite.
const std::filesystem::path& scratch_file();

/// Decodes it, unless it is large enough to slow the fuzzer down.
void decode_if_small(const Frame& frame);

/// HDF5's own bytes are its library's to parse, so the input says what a well-formed file holds.
void fuzz_nxmx(ByteSpan input);

}  // namespace braggd::fuzz
