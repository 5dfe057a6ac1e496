#include "crystal/serial/cell_learner.hpp"

#include <cmath>

namespace braggd {
namespace {

constexpr std::int64_t fewest_for_a_cell = 3;  // crystals; one or two could be misindexed
constexpr float same_beam_px = 3;              // empirical: less than the usual spacing of spots

}  // namespace

void CellLearner::start_from(const RefinedExperiment& surveyed) {
  if (!is_settled()) refined_ = surveyed;
}

void CellLearner::add_spots(CrystalSpots crystal, PixelPosition beam) {
  // A step of the model covers 64 frames, and later frames wait for it. So it takes only a few of their
  // crystals.
  constexpr std::size_t most_for_a_step = 8;
  if (!has_first_crystals() || added_++ < most_for_a_step) samples_.emplace_back(std::move(crystal), beam);
}

void CellLearner::refine(bool last) {
  // Empirical: more crystals would give a better first geometry, but frames are provisional until then.
  constexpr std::size_t enough_to_settle = 16;
  constexpr std::size_t later_batch = 32;
  constexpr double remembered_crystals = 1000;  // by then only systematic errors are left
  added_ = 0;

  // A crystal that was indexed from another beam centre may be off by an index.
  std::erase_if(samples_, [beam = beam_centre(refined_.experiment().geometry)](const auto& each) {
    return std::hypot(each.second.x - beam.x, each.second.y - beam.y) > same_beam_px;
  });
  std::size_t enough = is_settled() ? first_crystals : enough_to_settle;
  if (has_first_crystals()) enough = later_batch;
  if (samples_.size() < (last ? std::size_t{fewest_for_a_cell} : enough)) return;
  std::vector<CrystalSpots> crystals;
  for (const auto& [crystal, beam] : samples_) crystals.push_back(crystal);
  const double kept =
      has_first_crystals() ? std::exp(-static_cast<double>(crystals.size()) / remembered_crystals) : 0;
  GeometryEvidence earlier = refined_.fit.evidence;
  earlier.fade(kept);
  const auto refine_whole = [&] {
    refined_.fit =
        fit_geometry(refined_.stated, refined_.fit.correction, crystals, HeaderTrust::usual, earlier);
  };
  refine_whole();
  // The first crystals take two rounds, since the outliers' weights change once the panels have moved.
  for (int round = has_first_crystals() ? 1 : 0; round < 2 && refined_.stated.geometry.table; ++round) {
    panels_.refine(refined_, crystals, kept);
    refine_whole();
  }
  if (!is_settled()) {
    for (const CrystalSpots& crystal : crystals) clusters_.add(crystal.a_matrix);
  }
  refined_against_ = (has_first_crystals() ? refined_against_ : 0) + samples_.size();
  if (has_first_crystals()) samples_ = {};
}

std::vector<KnownCrystal> CellLearner::cells() const {
  constexpr std::size_t most_searched = 3;  // each costs a search; rarer cells are indexed from scratch
  std::vector<KnownCrystal> cells;
  for (const CellCluster& form : clusters_.forms(fewest_for_a_cell)) {
    if (cells.size() < most_searched) cells.push_back(form.crystal());
  }
  return cells;
}

}  // namespace braggd
