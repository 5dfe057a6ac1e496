#include "crystal/serial/running_merge.hpp"

#include <utility>
#include "crystal/lattice/cell.hpp"
#include "crystal/serial/friedel_mean.hpp"
#include "support/parallel.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

/// A lattice point's tails say little about its intensity, and are the first to go wrong when the model does.
constexpr float least_partiality = 0.05F;

std::size_t shell_of(float inverse_d) {
  constexpr int shells_per_inverse_angstrom = 50;  // empirical: thinner shells would have noisier means
  return static_cast<std::size_t>(inverse_d * shells_per_inverse_angstrom);
}

WeightedSum together(WeightedSum first, const WeightedSum& second) {
  return {first.weight + second.weight, first.sum + second.sum};
}

}  // namespace

void Partials::reindex(const Mat3& rotation) {
  if (rotation == identity()) return;
  a_matrix = a_matrix_in_basis(a_matrix, rotation);
  for (Miller& index : indices) index = reindexed(index, rotation);
  for (Overload& each : overloads) each.index = reindexed(each.index, rotation);
}

/// The observations that survive an overloaded reflection are those that fell low, or missed the sphere.
bool RunningMerge::Sums::is_overloaded() const {
  constexpr float most_lost_per_kept = 3;  // empirical: up to here the survivors' mean is hardly biased
  return overloaded_partialities > most_lost_per_kept * partialities;
}

/// With few observations the sigma comes from the weights; with many, from the observations' own scatter.
Intensity RunningMerge::Sums::mean(int friedel_sign) const {
  constexpr double prior_degrees = 2;  // degrees of freedom, so that a lucky pair gets no tiny sigma
  WeightedSum all;
  double scatter = 0;
  double degrees_of_freedom = 0;
  for (const int each : {0, 1}) {
    if (observations.at(each) == 0 || (friedel_sign >= 0 && each != friedel_sign)) continue;
    const WeightedSum mate = together(halves.at(each)[0], halves.at(each)[1]);
    all = together(all, mate);
    scatter += std::max(squares.at(each) - mate.sum * mate.mean(), 0.0);
    degrees_of_freedom += static_cast<double>(observations.at(each) - 1);
  }
  if (!(all.weight > 0)) return {};
  return {static_cast<float>(all.mean()),
          static_cast<float>(
              std::sqrt((scatter + prior_degrees) / (degrees_of_freedom + prior_degrees) / all.weight))};
}

Agreement RunningMerge::Sums::agreement(int plus) const {
  const std::int64_t count = observations[0] + observations[1];
  Agreement agreement{count, static_cast<float>(static_cast<double>(count) * deviations / factors),
                      static_cast<float>(count) * mean(/*friedel_sign=*/-1).value};
  const std::array both{together(halves[0][0], halves[1][0]), together(halves[0][1], halves[1][1])};
  if (both[0].weight > 0 && both[1].weight > 0)
    agreement.halves = {static_cast<float>(both[0].mean()), static_cast<float>(both[1].mean())};
  const auto difference = [&](int half) {
    return static_cast<float>(halves.at(plus).at(half).mean() - halves.at(1 - plus).at(half).mean());
  };
  if (std::min({halves[0][0].weight, halves[0][1].weight, halves[1][0].weight, halves[1][1].weight}) > 0)
    agreement.anomalous_halves = {difference(0), difference(1)};
  return agreement;
}

int RunningMerge::place_of(std::int64_t key) const {
  const auto found = places_.find(key);
  return found == places_.end() ? -1 : found->second;
}

Intensity RunningMerge::reference_of(Orbit orbit) const {
  const int place = place_of(orbit.key);
  return place < 0 ? Intensity{} : references_[place];
}

void RunningMerge::look_up(Partials& crystal) const {
  crystal.orbits.resize(crystal.indices.size());
  std::ranges::transform(crystal.indices, crystal.orbits.begin(),
                         [&](Miller index) { return orbits_.of(index); });
  // In a loop of their own, the look-ups' waits for memory overlap.
  for (std::size_t i = 0; i < crystal.indices.size(); ++i) {
    const auto [value, sigma] = reference_of(crystal.orbits[i]);
    crystal.observations[i].reference = value;
    crystal.observations[i].reference_variance = square(sigma);
  }
}

float RunningMerge::mean_at(Vec3 q) const {
  const std::size_t shell = shell_of(norm(q));
  return shell < shell_means_.size() ? shell_means_[shell] : 0;
}

template <class ReferenceAt>
float RunningMerge::correlation_with(ReferenceAt reference_at, const Partials& crystal,
                                     const CrystalFit& fit) const {
  // These three are empirical. Low partialities are unreliable, and no single reflection may dominate, either
  // by its intensity or by its weight.
  constexpr float least_correlated_partiality = 0.3F;
  constexpr float strongest = 6;          // times the mean intensity
  constexpr double model_variance = 0.3;  // of a normalised intensity, from errors in partiality
  constexpr double least_spreads = 1e-6;  // below this, the correlation is only rounding error
  const std::vector<Excitation> excitations = excitations_of(crystal.observations, fit);
  double weights = 1e-9;  // not 0, to avoid 0 / 0 when no observation qualifies
  double sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0, sum_yy = 0;
  for (std::size_t i = 0; i < crystal.indices.size(); ++i) {
    const PartialObservation& each = crystal.observations[i];
    const Excitation partial = excitations[i];
    const float mean = mean_at(each.q);
    // Also skips an observation whose noise would swamp a reflection of average intensity.
    if (partial.partiality < least_correlated_partiality ||
        square(mean * partial.factor()) < each.variance / 2)
      continue;
    const Intensity reference = reference_at(i);
    if (reference.sigma == 0) continue;
    const double weight = 1 / (model_variance + each.variance / square(mean * partial.factor()) +
                               square(reference.sigma / mean));
    const double x = std::min(each.intensity / (mean * partial.factor()), strongest);
    const double y = std::min(reference.value / mean, strongest);
    weights += weight;
    sum_x += weight * x;
    sum_y += weight * y;
    sum_xx += weight * x * x;
    sum_xy += weight * x * y;
    sum_yy += weight * y * y;
  }
  const double spreads = (sum_xx - square(sum_x) / weights) * (sum_yy - square(sum_y) / weights);
  return spreads > least_spreads ? static_cast<float>((sum_xy - sum_x * sum_y / weights) / std::sqrt(spreads))
                                 : 0;
}

float RunningMerge::correlation(const Partials& crystal, const CrystalFit& fit) const {
  const auto reference_at = [&](std::size_t i) {
    return Intensity{crystal.observations[i].reference,
                     std::sqrt(crystal.observations[i].reference_variance)};
  };
  return correlation_with(reference_at, crystal, fit);
}

float RunningMerge::correlation_if_reindexed(const Partials& crystal, const Mat3& rotation,
                                             const CrystalFit& fit) const {
  return correlation_with(
      [&](std::size_t i) { return reference_of(orbits_.of(reindexed(crystal.indices[i], rotation))); },
      crystal, fit);
}

RunningMerge::Term RunningMerge::term_of(const PartialObservation& observation, Orbit orbit,
                                         Excitation partial, float error) const {
  // An empirical cap on the gain in weight, for an observation that is far stronger than expected.
  constexpr int largest_variance_drop = 8;
  const float factor = partial.factor();
  const float full_intensity = observation.intensity / factor;
  // The variance is that of the expected intensity, because weights from an observation's own counts would
  // bias the mean downwards. With no reference yet, the resolution shell's mean is expected.
  const bool has_reference = observation.reference_variance > 0;
  const float expected = has_reference ? std::max(observation.reference, 0.0F) : mean_at(observation.q);
  const float per_count = observation.intensity_per_count;
  const float counting = observation.variance - per_count * std::max(observation.intensity, per_count) +
                         per_count * expected * factor;
  const float variance = (std::max(counting, observation.variance / largest_variance_drop) +
                          partial.model_variance(error, expected)) /
                         square(factor);
  const float residual = has_reference ? full_intensity - observation.reference : 0;
  const float chi_squared = square(residual) / (variance + observation.reference_variance);
  return {.key = orbit.key,
          .weight = 1 / (variance * std::max(1.0F, chi_squared / halving_chi_squared)),
          .intensity = full_intensity,
          .deviation = std::fabs(residual) * factor,
          .factor = factor,
          .partiality = partial.partiality,
          .friedel_sign = static_cast<std::int8_t>(orbit.friedel_sign)};
}

RunningMerge::CrystalTerms RunningMerge::terms_of(const Partials& crystal, const CrystalFit& fit) const {
  const PartialityModel model(fit);
  const std::vector<Excitation> excitations = excitations_of(crystal.observations, fit);
  CrystalTerms terms;
  for (std::vector<Term>& each : terms.by_class) each.reserve(3 * crystal.indices.size() / (2 * classes));
  const auto take = [&](Miller index, Vec3 q, Term term) {
    term.place = place_of(term.key);
    if (term.place < 0) terms.unknown.emplace_back(index, norm(q));
    terms.by_class[random_bits(0, term.key) % classes].push_back(term);
  };
  for (std::size_t i = 0; i < crystal.indices.size(); ++i) {
    const PartialObservation& each = crystal.observations[i];
    if (excitations[i].partiality >= least_partiality)
      take(crystal.indices[i], each.q, term_of(each, crystal.orbits[i], excitations[i], fit.error));
  }
  for (const auto& [index, q, ewald_offset] : crystal.overloads)
    take(index, q,
         {.key = orbits_.of(index).key,
          .partiality = model.of(q, ewald_offset).partiality,
          .is_overload = true});
  return terms;
}

void RunningMerge::add_unknown(const CrystalTerms& terms) {
  for (const auto& [index, inverse_d] : terms.unknown) {
    if (!places_.try_emplace(orbits_.of(index).key, uniques_.size()).second) continue;
    uniques_.push_back({index, inverse_d});
    references_.emplace_back();
  }
}

void RunningMerge::add_terms(std::span<const Term> terms, int half) {
  for (const Term& term : terms) {
    Sums& sums = uniques_[term.place >= 0 ? term.place : place_of(term.key)].sums;
    (term.is_overload ? sums.overloaded_partialities : sums.partialities) += term.partiality;
    if (term.is_overload) continue;
    sums.halves[term.friedel_sign][half].add(term.intensity, term.weight);
    sums.squares[term.friedel_sign] += term.weight * square<double>(term.intensity);
    ++sums.observations[term.friedel_sign];
    sums.deviations += term.deviation;
    sums.factors += term.factor;
  }
}

/// Each reflection's sums get their terms in the crystals' order, however many threads there are.
void RunningMerge::add(std::span<const Addition> additions) {
  while (!additions.empty()) {
    const std::span block = additions.first(std::min<std::size_t>(additions.size(), StillsRun::block_stills));
    std::vector<CrystalTerms> terms =
        map_indices(block.size(), [&](std::size_t i) { return terms_of(*block[i].crystal, *block[i].fit); });
    for (const CrystalTerms& each : terms) add_unknown(each);
    for_each_index(classes, [&](std::size_t own) {
      for (std::size_t i = 0; i < block.size(); ++i)
        add_terms(std::exchange(terms[i].by_class[own], {}), block[i].half);
    });
    additions = additions.subspan(block.size());
  }
}

void RunningMerge::take_as_reference() {
  std::vector<WeightedSum> shells;
  for (std::size_t i = 0; i < uniques_.size(); ++i) {
    if (uniques_[i].sums.is_overloaded()) {
      references_[i] = {};
      continue;
    }
    if (const Intensity mean = uniques_[i].sums.mean(/*friedel_sign=*/-1); mean.sigma > 0)
      references_[i] = mean;
    const std::size_t shell = shell_of(uniques_[i].inverse_d);
    shells.resize(std::max(shells.size(), shell + 1));
    shells[shell].add(references_[i].value, 1);
  }
  shell_means_.clear();
  for (const WeightedSum& each : shells)
    shell_means_.push_back(std::max(static_cast<float>(each.mean()), 0.0F));
}

void RunningMerge::rescale(float log_scale, float b_factor) {
  for (std::size_t i = 0; i < uniques_.size(); ++i) {
    const float factor = std::exp(log_scale - b_factor * square(uniques_[i].inverse_d) / 2);
    references_[i] = {references_[i].value * factor, references_[i].sigma * factor};
  }
}

void RunningMerge::clear_sums() {
  for (Unique& unique : uniques_) unique.sums = {};
}

MergedData RunningMerge::collate(const FoundSymmetry& symmetry, const Targets& targets,
                                 SerialReport report) const {
  Collator collator(symmetry, targets, noise_cc_of_stills);
  std::vector<std::pair<Miller, const Unique*>> sorted;
  for (const Unique& unique : uniques_) {
    if (unique.sums.factors > 0 && !unique.sums.is_overloaded())
      sorted.emplace_back(collator.unique_index(unique.index), &unique);
  }
  std::ranges::sort(sorted);
  std::vector<FriedelPair> pairs;
  for (const auto& [index, unique] : sorted) {
    const int plus = collator.sign_of_plus_mate(index, orbits_);
    pairs.push_back({unique->sums.mean(/*friedel_sign=*/-1), unique->sums.mean(plus),
                     unique->sums.mean(1 - plus), mean_at({unique->inverse_d, 0, 0})});
  }
  const float difference_variance = anomalous_variance(pairs);
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto& [index, unique] = sorted[i];
    collator.add({index, balanced_mean(pairs[i], difference_variance), pairs[i].plus, pairs[i].minus},
                 unique->sums.agreement(collator.sign_of_plus_mate(index, orbits_)));
  }
  MergedData data = std::move(collator).finish([](Miller) { return true; });
  report.overloaded =
      std::ranges::count_if(uniques_, [](const Unique& each) { return each.sums.is_overloaded(); });
  data.report.serial = std::move(report);
  return data;
}

}  // namespace braggd
