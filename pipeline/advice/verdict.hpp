// Whether a series' result can be used, from the evidence as a whole. docs/verdicts.md lists the rules.
#pragma once

#include <set>

#include "model/results/series.hpp"

namespace braggd {

/// `said` holds the codes of the series' advice. Empty while a running series has shown too little.
std::optional<Verdict> verdict_on(const SeriesInfo& series, const SeriesTotals& totals,
                                  const std::set<std::string>& said);

/// For a finished merge of intensities that were integrated elsewhere.
Verdict verdict_on_merge(const Reduction& reduction, const std::set<std::string>& said);

/// Whether the lattices explain most spots, and miss them by no more than their size.
bool fits_spots(const SpotFit& fit);

/// Whether the geometry in use has made the data fit. A beam centre that is off by a whole index fits the
/// spots too, so a series that is merged must also show signal.
bool bears_geometry_out(const SeriesInfo& series, const SeriesTotals& totals);

}  // namespace braggd
