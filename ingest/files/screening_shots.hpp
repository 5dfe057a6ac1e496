// Opens screening shots as one series of wedges.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// The files are one series, of which a sweep's first degrees are taken, or several masters with one wedge
/// each. `settings` override the headers. Throws InputError.
std::unique_ptr<StoredSeries> open_screening_shots(const std::vector<std::filesystem::path>& files,
                                                   const Settings& settings);

}  // namespace braggd
