// Learns a serial run's typical crystal, and how far its crystals differ from that, by empirical Bayes
// (MacKay 1992, doi:10.1162/neco.1992.4.3.415). One still says little about some parameters, but many stills
// together determine them, and a weak still then borrows from the rest.
#pragma once

#include <span>

#include "model/results/still.hpp"

namespace braggd {

/// `fits` are those of the batch's crystals. Returns a better prior than the batch's own.
CrystalPrior learnt_prior(const CrystalBatch& batch, std::span<const CrystalFit> fits);

}  // namespace braggd
