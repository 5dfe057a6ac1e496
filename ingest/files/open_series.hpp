// Opens a series that is stored in files.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// One NXmx master file, or CBF files in frame order. Throws InputError.
std::unique_ptr<StoredSeries> open_series(const std::vector<std::filesystem::path>& files);

std::unique_ptr<StoredSeries> open_cbf(const std::vector<std::filesystem::path>& files);
std::unique_ptr<StoredSeries> open_nxmx(const std::filesystem::path& master);

}  // namespace braggd
