// Reads the file that `--mask` names.
#pragma once

#include <filesystem>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/detector_layout.hpp"

namespace braggd {

/// Reads a mask from a CBF image or an HDF5 file. A pixel is masked if any of its low 16 bits is set. Throws
/// InputError.
Bitmap read_mask_file(const std::filesystem::path& path);

/// The pixels that a geometry file's mask rejects, on the first frame if it has one for each. Throws
/// InputError.
Bitmap read_stated_mask(const std::filesystem::path& path, const StatedMask& mask, bool has_layers);

}  // namespace braggd
