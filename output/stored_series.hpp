// Reads a results folder of any version back, for the HTTP interface.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "output/series_record.hpp"

namespace braggd {

/// A folder's summary, with every field that today's summaries have. A series that never ended gets one that
/// says so. `id` becomes its `series`.
Json stored_summary(const std::filesystem::path& folder, const std::string& id);

/// The same with only the fields of `brief_of`, which is much faster. Its `series` is as the folder states
/// it, or null.
Json stored_brief(const std::filesystem::path& folder);

/// The main fields of a summary, for a list.
Json brief_of(const Json& summary);

/// The frames of frames.jsonl, with their scales from results.h5.
std::shared_ptr<const SeriesRecord> stored_record(const std::filesystem::path& folder, const Json& summary);

}  // namespace braggd
