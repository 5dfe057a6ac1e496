// Builds the JSON of each message, without the fields that all messages share. docs/messages.md describes
// them.
#pragma once

#include "model/experiment/geometry_json.hpp"
#include "model/results/series.hpp"

namespace braggd {

constexpr int format_version = 1;

Json start_fields(const SeriesInfo& series, const std::optional<std::string>& folder);
/// The settings that are set, apart from the geometry, under the keys with which a user sets them.
Json chosen_settings(const Settings& settings);
Json frame_fields(const FrameResult& frame, Clock::time_point now);
Json advice_fields(const Advice& advice);
Json lattice_fields(const Lattice& lattice);
/// The summary's fields that merging gives.
Json merge_fields(const Reduction& reduction);
Json verdict_fields(const std::optional<Verdict>& verdict);
std::string time_text(std::chrono::system_clock::time_point time);

/// Adds a warning or a decision to a summary's lists, along with any crystals that it names.
void add_advice(Json& summary, const Json& advice);

/// The fields that a summary has in addition to `start_fields`.
Json summary_fields(const SeriesInfo& series, const SeriesTotals& totals, std::span<const Advice> advice);

}  // namespace braggd
