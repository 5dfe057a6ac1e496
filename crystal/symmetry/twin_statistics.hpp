// The L test (Padilla and Yeates 2003, doi:10.1107/S0907444903007947): twinning makes the intensities of
// neighbouring reflections more alike. The test needs no twin law, so it also detects a perfect twin that was
// merged in too high a point group. The neighbours' disagreement says the same, and is not raised by noise.
#pragma once

#include <optional>
#include <span>

#include "crystal/symmetry/disagreement.hpp"
#include "model/results/pathologies.hpp"

namespace braggd {

/// Whether neighbouring reflections disagree less than a single crystal's do. It is too weak a test to stand
/// alone, and needs a twin law that agrees with it.
bool hints_at_twinning(const Disagreement& neighbours);

/// A twin fraction to the nearest percent, which is as well as it is known.
double rounded_fraction(double fraction);

/// The variance of normalised acentric intensities whose neighbours have this disagreement. It is 1 for a
/// single crystal, and 1/2 for a perfect twin.
double intensity_variance(const Disagreement& neighbours);

/// `overall` is the disagreement of `neighbours`. Empty if there are too few pairs. The law is not set.
std::optional<Twinning> test_twinning(std::span<const IntensityPair> neighbours, const Disagreement& overall);

}  // namespace braggd
