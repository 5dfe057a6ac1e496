#pragma once

#include <cstdint>
#include <filesystem>

namespace braggd {

/// Throws, naming the `setting` that chooses it, unless the folder is there or could be made, and takes a
/// file. Nothing is left behind, not even the folder. Returns the bytes that are free.
std::uintmax_t require_writable(const std::filesystem::path& folder, const char* setting = "--output");

}  // namespace braggd
