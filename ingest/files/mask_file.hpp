#pragma once

#include <filesystem>

#include "model/experiment/bitmap.hpp"

namespace braggd {

/// The pixels that are not 0 in a CBF image, or in an HDF5 file's mask. Throws InputError.
Bitmap read_mask_file(const std::filesystem::path& path);

}  // namespace braggd
