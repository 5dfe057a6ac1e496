#include "crystal/indexing/list_follower.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/sweep_fit.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

/// Some of a list's spots, and their positions in it.
struct ListSector {
  std::vector<SpotCentroid> spots;
  std::vector<int> numbers;
};

/// The sectors that have spots, in order of rotation.
std::vector<ListSector> cut_into_sectors(const SpotList& list) {
  std::map<long, ListSector> by_number;
  const std::vector<long> sector_numbers = sectors_of(list, list_sector_deg);
  for (int i = 0; i < std::ssize(list.spots); ++i) {
    by_number[sector_numbers[i]].spots.push_back(list.spots[i]);
    by_number[sector_numbers[i]].numbers.push_back(i);
  }
  std::vector<ListSector> sectors;
  for (auto& [number, sector] : by_number) sectors.push_back(std::move(sector));
  return sectors;
}

std::ptrdiff_t richest_sector(std::span<const ListSector> sectors) {
  return std::ranges::max_element(sectors, {}, [](const ListSector& each) { return each.spots.size(); }) -
         sectors.begin();
}

class ListFollower {
 public:
  ListFollower(const SpotList& list, const ListSolution& seed, const Indexer& indexer, IceRings known_ice)
      : indexer_(indexer),
        known_ice_(known_ice),
        sectors_(cut_into_sectors(list)),
        refined_(seed.refined),
        lattice_(seed.lattices.front()),
        a_matrices_(sectors_.size(), lattice_.fit.a_matrix) {}

  /// Follows the crystal both ways from the richest sector, and refines against the sectors that show it.
  /// False if those hold no more than half of the spots.
  bool follow_and_refine() {
    // A rotation axis that is a degree off takes several rounds to be told from a drift.
    constexpr int refinements = 3;
    const std::ptrdiff_t start = richest_sector(sectors_);
    std::map<std::ptrdiff_t, CrystalSpots> seen;
    for (std::ptrdiff_t i = start; i < std::ssize(sectors_); ++i)
      follow_into(i, std::max(i - 1, start), seen);
    for (std::ptrdiff_t i = start - 1; i >= 0; --i) follow_into(i, i + 1, seen);
    std::ptrdiff_t spots_seen_less_unseen = 0;
    for (std::ptrdiff_t i = 0; i < std::ssize(sectors_); ++i)
      spots_seen_less_unseen += std::ssize(sectors_[i].spots) * (seen.contains(i) ? 1 : -1);
    if (spots_seen_less_unseen <= 0) return false;

    sweep_ = {};
    for (auto& [number, sector] : seen) sweep_.add(std::move(sector));
    for (int i = 0; i < refinements; ++i)
      refined_.fit =
          fit_sweep(refined_.stated, refined_.fit.correction, std::array{&sweep_}, HeaderTrust::doubt_axis);
    for (std::size_t i = 0; i < sectors_.size(); ++i) a_matrices_[i] = nearest_refined(sectors_[i]);
    return true;
  }

  [[nodiscard]] std::optional<ListSolution> solution(double strain) const {
    ListSolution solution{refined_, without_drift()};
    FoundLattice lattice = lattice_;
    FitPrior prior = tracking_prior;
    prior.shift_px = refined_shift_px;
    std::optional<LatticeFit> fit = fit_lattice(sweep_.a_matrix, solution.reciprocal_spots, prior);
    if (!fit || fit->indexed.empty()) return std::nullopt;
    lattice.fit = std::move(*fit);
    if (lattice.prior == any_lattice) lattice.symmetry = classify(sweep_.a_matrix, sweep_.covariance, strain);
    solution.lattices = {std::move(lattice)};
    indexer_.find_more(solution.reciprocal_spots, solution.lattices);
    return solution;
  }

 private:
  [[nodiscard]] std::vector<ReciprocalSpot> map_spots_of(const ListSector& sector) const {
    std::vector<ReciprocalSpot> spots = map_to_reciprocal_space(refined_.experiment(), sector.spots);
    remove_ice(spots, known_ice_);
    return spots;
  }

  void follow_into(std::ptrdiff_t sector, std::ptrdiff_t from, std::map<std::ptrdiff_t, CrystalSpots>& seen) {
    const std::vector<ReciprocalSpot> spots = map_spots_of(sectors_[sector]);
    const std::vector<FoundLattice> found =
        indexer_.follow(spots, std::array{KnownCrystal{a_matrices_[from], lattice_.symmetry}});
    const auto same = std::ranges::find(found, 0, &FoundLattice::followed);
    a_matrices_[sector] = same == found.end() ? a_matrices_[from] : same->fit.a_matrix;
    if (same != found.end()) seen[sector].add(same->fit, spots, sectors_[sector].spots);
  }

  /// The A matrix of the refined sector that is nearest in the list.
  [[nodiscard]] Mat3 nearest_refined(const ListSector& sector) const {
    const auto apart = [&](const CrystalSpots& refined) {
      const auto [first, last] = std::ranges::minmax(sector.spots, {}, &SpotCentroid::frame);
      return std::fabs(refined.members.front().place.frame - (first.frame + last.frame) / 2);
    };
    return std::ranges::min_element(sweep_.sectors, {}, apart)->a_matrix;
  }

  [[nodiscard]] std::vector<ReciprocalSpot> without_drift() const {
    std::vector<ReciprocalSpot> all;
    for (std::size_t i = 0; i < sectors_.size(); ++i) {
      const Mat3 back = sweep_.a_matrix * transposed(dual(a_matrices_[i]));
      for (const ReciprocalSpot& spot : map_spots_of(sectors_[i]))
        all.push_back({back * spot.q, unit(back * spot.ray), back * spot.travel, back * spot.per_fast_px,
                       back * spot.per_slow_px, sectors_[i].numbers[spot.spot]});
    }
    std::ranges::stable_sort(all, {}, [](const ReciprocalSpot& each) { return dot(each.q, each.q); });
    return all;
  }

  const Indexer& indexer_;
  IceRings known_ice_;
  std::vector<ListSector> sectors_;
  RefinedExperiment refined_;
  FoundLattice lattice_;
  std::vector<Mat3> a_matrices_;  // one for each sector
  SweepSpots sweep_;
};

}  // namespace

double systematic_strain_of(const SpotList& list) {
  constexpr std::size_t widest_slice_deg = 10;  // whether in one piece or in several thin wedges
  const std::vector<long> degrees_seen = sectors_of(list, 1);
  return std::set(degrees_seen.begin(), degrees_seen.end()).size() > widest_slice_deg ? sweep_strain
                                                                                      : slice_strain;
}

std::optional<SpotList> richest_wedge(const SpotList& list) {
  constexpr long narrow_sectors = 2;  // no crystal drifts much within these
  const std::vector<long> numbers = sectors_of(list, list_sector_deg);
  if (std::ranges::max(numbers) - std::ranges::min(numbers) <= narrow_sectors) return std::nullopt;
  const std::vector<ListSector> sectors = cut_into_sectors(list);
  return SpotList{list.experiment, sectors[richest_sector(sectors)].spots};
}

std::optional<ListSolution> follow_list(const SpotList& list, const ListSolution& seed,
                                        const Indexer& indexer, IceRings known_ice) {
  constexpr int passes = 2;  // the second indexes the spots again, in the refined geometry
  ListFollower follower(list, seed, indexer, known_ice);
  for (int pass = 0; pass < passes; ++pass) {
    if (!follower.follow_and_refine()) return std::nullopt;
  }
  return follower.solution(systematic_strain_of(list));
}

}  // namespace braggd
