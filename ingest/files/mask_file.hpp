// Reads the file that `--mask` names.
#pragma once

#include <filesystem>

#include "model/experiment/bitmap.hpp"

namespace braggd {

/// Reads a mask from a CBF image or an HDF5 file. A pixel is masked if any of its low 16 bits is set. Throws
/// InputError.
Bitmap read_mask_file(const std::filesystem::path& path);

}  // namespace braggd
