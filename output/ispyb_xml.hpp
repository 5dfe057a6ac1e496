// The finished data for a LIMS, as the AutoProcContainer that ISPyB takes from processing pipelines.
#pragma once

#include <filesystem>
#include <string>

#include "model/results/series.hpp"
#include "output/provenance.hpp"

namespace braggd {

/// The data must be finished. The result files that are in `folder` are listed as attachments.
std::string ispyb_xml(const Json& summary, const SeriesReduced& reduced, const Provenance& provenance,
                      const std::filesystem::path& folder);

}  // namespace braggd
