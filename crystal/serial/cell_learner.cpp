#include "crystal/serial/cell_learner.hpp"

namespace braggd {
namespace {

constexpr std::int64_t fewest_for_a_cell = 3;  // crystals; one or two could be misindexed
constexpr float same_beam_px = 3;              // empirical: less than the usual spacing of spots

}  // namespace

void CellLearner::start_from(const RefinedExperiment& surveyed) {
  if (!is_settled()) refined_ = surveyed;
}

void CellLearner::add_spots(CrystalSpots crystal, PixelPosition beam) {
  if (wants_spots()) samples_.emplace_back(std::move(crystal), beam);
}

void CellLearner::refine(bool last) {
  // Empirical: more crystals would give a better first geometry, but frames are provisional until then.
  constexpr std::size_t enough_to_settle = 16;

  // A crystal that was indexed from another beam centre may be off by an index.
  std::erase_if(samples_, [beam = beam_centre(refined_.experiment().geometry)](const auto& each) {
    return std::hypot(each.second.x - beam.x, each.second.y - beam.y) > same_beam_px;
  });
  const std::size_t enough = is_settled() ? most_crystals : enough_to_settle;
  if (samples_.size() < (last ? std::size_t{fewest_for_a_cell} : enough)) return;
  std::vector<CrystalSpots> crystals;
  for (const auto& [crystal, beam] : samples_) crystals.push_back(crystal);
  refined_.fit = fit_geometry(refined_.stated, refined_.fit.correction, crystals);
  if (!is_settled()) {
    for (const CrystalSpots& crystal : crystals) clusters_.add(crystal.a_matrix);
  }
  refined_against_ = samples_.size();
  if (!wants_spots()) samples_ = {};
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
