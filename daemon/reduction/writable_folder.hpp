// Checks an output folder before any work is done.
#pragma once

#include <cstdint>
#include <filesystem>

namespace braggd {

/// Throws unless a file can be written in the folder, or in its nearest existing parent. The error names
/// `setting`, the option that chose the folder. Nothing is left behind, and the folder is not created.
/// Returns the free space in bytes.
std::uintmax_t require_writable(const std::filesystem::path& folder, const char* setting = "--output");

}  // namespace braggd
