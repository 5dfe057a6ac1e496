// Opens a series that is stored in files.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "model/experiment/detector_layout.hpp"
#include "model/experiment/detector_message.hpp"

namespace braggd {

/// One NXmx master file, or CBF files in frame order; or plain HDF5 files, if `layout` says where their
/// images are. Throws InputError.
std::unique_ptr<StoredSeries> open_series(const std::vector<std::filesystem::path>& files,
                                          const DetectorLayout* layout = nullptr);

std::unique_ptr<StoredSeries> open_cbf(const std::vector<std::filesystem::path>& files);
std::unique_ptr<StoredSeries> open_nxmx(const std::filesystem::path& master);
std::unique_ptr<StoredSeries> open_stacks(const std::vector<std::filesystem::path>& files,
                                          const DetectorLayout& layout);

}  // namespace braggd
