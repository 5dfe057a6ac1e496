// A lattice that is fitted to a split crystal settles between the pieces, where it fits no spot well. Its
// cell is then free to distort. This moves such a fit onto one piece.
#pragma once

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// Returns the fit of one piece if that is clearly better, and otherwise `fit`. If both pieces are, it takes
/// the one nearer to the A matrix `earlier`. A still's fit is returned as it is.
LatticeFit on_one_piece(LatticeFit fit, const Mat3& earlier, std::span<const ReciprocalSpot> reciprocal_spots,
                        const FitPrior& prior);

}  // namespace braggd
