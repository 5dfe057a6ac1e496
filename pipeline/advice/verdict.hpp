// Whether a series' result can be used, from the evidence as a whole. docs/verdicts.md lists the rules.
#pragma once

#include <set>

#include "model/results/series.hpp"

namespace braggd {

/// `said` holds the codes of the advice that the series has raised. The result is empty while a running
/// series has given too little evidence.
std::optional<Verdict> verdict_on(const SeriesInfo& series, const SeriesTotals& totals,
                                  const std::set<std::string>& said);

/// For a finished merge of intensities that were integrated elsewhere.
Verdict verdict_on_merge(const Reduction& reduction, const std::set<std::string>& said);

/// Whether the lattices index most spots, with residuals not much larger than a spot's radius.
bool fits_spots(const SpotFit& fit);

/// Whether the data confirm the geometry in use. A beam centre that is off by a whole index also fits the
/// spots, so a series that is merged must show signal too, or end with no sign that its intensities are
/// noise.
bool bears_geometry_out(const SeriesInfo& series, const SeriesTotals& totals);

}  // namespace braggd
