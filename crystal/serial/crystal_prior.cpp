#include "crystal/serial/crystal_prior.hpp"

#include <algorithm>
#include <vector>

#include "crystal/serial/crystal_fit.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// For each parameter, the fraction of its fitted value that the crystal's own data determine. The prior
/// determines the rest.
BRAGGD_VECTORISED CrystalVector determined_shares(std::span<const PartialObservation> observations,
                                                  const CrystalFit& fit, const CrystalVector& sigmas) {
  const CrystalEquations equations = crystal_equations<Solo, cpu_pack_size>(observations, fit, sigmas);
  CrystalVector shares{};
  for (int i = 0; i < crystal_parameters; ++i) {
    CrystalEquations unit = equations;
    unit.neg_gradient = {};
    unit.neg_gradient.at(i) = 1;
    shares.at(i) = 1 - unit.step_from({}).at(i);
  }
  return shares;
}

}  // namespace

CrystalPrior learnt_prior(const CrystalBatch& batch, std::span<const CrystalFit> fits) {
  constexpr std::size_t most_crystals = 300;  // ample, and bounds the time
  constexpr int first_learnt = 2;             // the merge is put on the typical scale and B factor instead
  constexpr float widest_deviation = 3;       // sigmas, so that a misindexed crystal has little say
  constexpr float prior_crystals = 3;         // the present prior weighs as much as this many crystals
  constexpr float tightest = 0.15F;           // of the widest sigma, which leaves room for an odd crystal
  CrystalVector typical = parameters_of(batch.prior.typical);
  CrystalVector sigmas = parameters_of(batch.prior.sigmas);
  std::vector<std::size_t> sampled;
  for (std::size_t i = 0; i < fits.size(); i += fits.size() / most_crystals + 1) {
    if (std::isfinite(fits[i].log_scale)) sampled.push_back(i);
  }
  // Each crystal's deviations in sigmas, and its determined shares.
  const auto crystals = map_indices(sampled.size(), [&](std::size_t place) {
    const std::size_t i = sampled[place];
    CrystalVector deviations = parameters_of(fits[i]);
    for (int j = 0; j < crystal_parameters; ++j)
      deviations.at(j) =
          std::clamp((deviations.at(j) - typical.at(j)) / sigmas.at(j), -widest_deviation, widest_deviation);
    return std::pair(deviations, determined_shares(batch.crystals[i], fits[i], sigmas));
  });
  const CrystalVector widest = parameters_of(widest_crystal_sigmas());
  for (int j = first_learnt; j < crystal_parameters; ++j) {
    float sum = 0;
    float determined = prior_crystals;
    for (const auto& [deviations, shares] : crystals) {
      sum += deviations.at(j);
      determined += shares.at(j);
    }
    const float shift = sum / determined;
    float squares = prior_crystals;
    for (const auto& [deviations, shares] : crystals)
      squares += square(deviations.at(j) - shares.at(j) * shift);
    typical.at(j) += std::clamp(shift * sigmas.at(j), -2 * widest.at(j), 2 * widest.at(j));
    sigmas.at(j) =
        std::clamp(sigmas.at(j) * std::sqrt(squares / determined), tightest * widest.at(j), widest.at(j));
  }
  return {fit_from(typical, batch.prior.typical.error), fit_from(sigmas, /*error=*/0)};
}

}  // namespace braggd
