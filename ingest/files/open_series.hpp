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

/// A series as far as it has been written. It must be opened again to show later frames.
struct GrowingSeries {
  std::unique_ptr<StoredSeries> series;
  bool is_whole{};
  bool states_count{};  // if not, the header's `frames_expected` is only what the files have room for so far
};

GrowingSeries open_growing_nxmx(const std::filesystem::path& master);

/// Whether an HDF5 file has NeXus's description of an instrument, as a master file has and a data file has
/// not.
bool describes_an_instrument(const std::filesystem::path& path);

}  // namespace braggd
