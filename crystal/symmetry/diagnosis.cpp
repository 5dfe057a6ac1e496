#include "crystal/symmetry/diagnosis.hpp"

#include <algorithm>
#include <optional>

#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/comparisons.hpp"
#include "crystal/symmetry/expected_intensity.hpp"
#include "crystal/symmetry/screw_axes.hpp"
#include "crystal/symmetry/twin_statistics.hpp"
#include "crystal/symmetry/twinning.hpp"

namespace braggd {
namespace {

/// A finding must clear its limit by this many standard errors.
constexpr double finding_sigmas = 2;

std::optional<AnisotropicFalloff> marked_anisotropy(const AnisotropyFit& fit, float inverse_d_limit,
                                                    const Mat3& merged_axes) {
  // At the resolution limit, the best direction must be e to this power stronger than the worst, which is
  // about fourfold. Most crystals have some anisotropy, and less than this hardly moves the limit.
  constexpr double least_exponent = 1.4;
  const double range = fit.principal.back() - fit.principal.front();
  if (!((range - finding_sigmas * fit.range_sigma) * square(inverse_d_limit) / 2 > least_exponent))
    return std::nullopt;
  const Vec3 indices = project(merged_axes, fit.weakest);
  const Vec3 weakest = indices / std::max({indices.x, indices.y, indices.z},
                                          [](float a, float b) { return std::fabs(a) < std::fabs(b); });
  return AnisotropicFalloff{fit.principal, {weakest.x, weakest.y, weakest.z}};
}

std::optional<PseudoTranslation> marked_translation(std::span<const PattersonPeak> peaks, const Mat3& cb_op) {
  // The usual limit is a fifth of the origin peak. A general vector shares its height among its symmetry
  // mates, so a lower peak counts too if together they modulate the intensities strongly.
  constexpr double least_height = 0.2;
  constexpr double least_shared_height = 0.1, least_shared_modulation = 0.6;
  for (const PattersonPeak& peak : peaks) {
    if (peak.height <
        (peak.modulation({0, 0, 0}) < least_shared_modulation ? least_height : least_shared_height))
      continue;
    const auto in_cell = [](float fraction) {
      constexpr double steps = 1000;  // finer than the map can tell, and keeps -0.0001 from becoming 1
      return std::fmod(std::round((fraction - std::floor(fraction)) * steps), steps) / steps;
    };
    const Vec3 vector = project(dual(cb_op), peak.copies.front());
    return PseudoTranslation{
        {in_cell(vector.x), in_cell(vector.y), in_cell(vector.z)}, peak.length, std::min(peak.height, 1.0)};
  }
  return std::nullopt;
}

/// The rotation outside the point group that the intensities obey best.
struct NearRotation {
  Mat3 rotation;
  Disagreement score;
  double cc{};

  /// The correlation, less so many standard errors. Its shortfall from 1 is about as precise as the score.
  [[nodiscard]] double cc_less(double sigmas) const {
    return cc - sigmas * score.sigma() * (1 + std::fabs(cc));
  }
  /// One minus the correlation that the rotation would have without twinning, if the intensities have this
  /// variance. It is 1 if twinning is all that relates its pairs, and more if they do not account for the
  /// variance.
  [[nodiscard]] double untwinned_disagreement(double variance, double sigmas = 0) const {
    return variance * (1 - cc_less(sigmas)) + 2 * (1 - variance);
  }
};

std::optional<NearRotation> best_extra_rotation(const Comparisons& comparisons,
                                                const FoundSymmetry& symmetry) {
  constexpr double fewest_pairs = 30;  // with fewer, the standard error is itself too uncertain
  PointGroup simplest_first = symmetry.lattice;
  std::ranges::stable_sort(simplest_first, {}, order_of);
  PointGroup covered = symmetry.rotations;
  std::optional<NearRotation> nearest;
  for (const Mat3& rotation : simplest_first) {
    if (holds(covered, rotation)) continue;
    std::ranges::copy(double_coset(rotation, symmetry.rotations), std::back_inserter(covered));
    if (const Disagreement score = comparisons.under(rotation);
        score.pairs >= fewest_pairs && (!nearest || score.value < nearest->score.value))
      nearest = {rotation, score};
  }
  if (nearest) nearest->cc = comparisons.cc_under(nearest->rotation);
  return nearest;
}

/// If the rotation is the twin's law, takes the fraction from it, which is far more precise than the L
/// test's.
void try_twin_law(Twinning& twinning, const NearRotation& near, const Disagreement& neighbours,
                  const Mat3& cb_op) {
  // How far errors in the intensities' variance move the estimate from 1.
  constexpr double unexplained = 0.25;
  constexpr double least_cc = 0.1;  // as for a twin fraction of 0.05
  const double variance = intensity_variance(neighbours);
  const double untwinned = near.untwinned_disagreement(variance);
  if (near.cc_less(finding_sigmas) < least_cc || untwinned > 1 + unexplained) return;
  const bool is_only_twinned = untwinned > 1 - unexplained;
  const double contrast = is_only_twinned ? near.score.value : variance * (1 - near.cc) / untwinned;
  const double fraction = (1 - std::sqrt(std::clamp(contrast, 0.0, 1.0))) / 2;
  twinning.suspected |= is_only_twinned && hints_at_twinning(neighbours);
  if (!twinning.suspected) return;
  twinning.ruled_out = false;
  twinning.fraction = rounded_fraction(fraction);
  twinning.law = rotation_text(near.rotation, cb_op);
}

/// The names of the space groups with this point group that the axial reflections allow, likeliest first.
std::vector<std::string> names_with(const PointGroup& group, const FoundSymmetry& symmetry,
                                    std::span<const Normalised> intensities) {
  std::vector<std::string> names;
  for (const GroupSetting& each :
       allowed_settings(settings_of(group, symmetry.lattice, symmetry.reduced_axes), group, intensities))
    names.push_back(each.group->xhm());
  return names;
}

void add_alternatives(Diagnosis& diagnosis, std::span<const std::string> names,
                      const FoundSymmetry& symmetry) {
  for (const std::string& name : names) {
    if (name != symmetry.setting.group->xhm() && std::ranges::count(diagnosis.alternatives, name) == 0)
      diagnosis.alternatives.push_back(name);
  }
}

/// Reports the rotation if twinning does not explain how well it holds. If it holds nearly exactly, for
/// whatever reason, it is reported and its space groups are listed.
void judge_higher_group(Diagnosis& diagnosis, const NearRotation& near, double variance,
                        const FoundSymmetry& symmetry, std::span<const Normalised> intensities) {
  constexpr double most_pseudo_disagreement = 0.5;    // a correlation of a half
  constexpr double most_doubtful_disagreement = 0.1;  // large errors in the data could cause as much
  const bool is_pseudo = near.untwinned_disagreement(variance, finding_sigmas) < most_pseudo_disagreement;
  const bool is_doubtful = near.score.value < most_doubtful_disagreement;
  if (!is_pseudo && !is_doubtful) return;
  PointGroup generators = symmetry.rotations;
  generators.push_back(near.rotation);
  const std::vector<std::string> names = names_with(closure(generators), symmetry, intensities);
  if (names.empty()) return;
  if (is_doubtful) add_alternatives(diagnosis, names, symmetry);
  diagnosis.pathologies.pseudo_symmetry = {rotation_text(near.rotation, symmetry.setting.cb_op),
                                           names.front(), near.cc};
}

}  // namespace

Diagnosis diagnose(std::span<const Observation> merged, const FoundSymmetry& symmetry) {
  Diagnosis diagnosis{{}, symmetry.alternatives};
  std::vector<Normalised> intensities =
      normalise(merged, dual(with_symmetry(symmetry.reduced_axes, symmetry.lattice)));
  if (intensities.empty()) return diagnosis;
  Pathologies& found = diagnosis.pathologies;
  const Mat3& cb_op = symmetry.setting.cb_op;
  const IntensityTrends trends = set_expected(intensities, symmetry.reduced_axes, symmetry.rotations);
  found.anisotropy = marked_anisotropy(trends.anisotropy, intensities.back().inverse_d,
                                       with_symmetry(symmetry.reduced_axes, symmetry.rotations) * cb_op);
  found.pseudo_translation = marked_translation(trends.translations, cb_op);

  const Comparisons comparisons(intensities, symmetry.rotations);
  const std::vector<IntensityPair> pairs = comparisons.neighbours(symmetry.lattice);
  const Disagreement neighbours = disagreement_of(pairs);
  found.twinning = test_twinning(pairs, neighbours);
  const std::optional<NearRotation> near = best_extra_rotation(comparisons, symmetry);
  if (near && found.twinning) try_twin_law(*found.twinning, *near, neighbours, cb_op);
  if (!symmetry.chosen_from_intensities || symmetry.is_given) return diagnosis;
  const bool is_twinned = found.twinning && found.twinning->suspected;
  if (near)
    judge_higher_group(diagnosis, *near, is_twinned ? intensity_variance(neighbours) : 1, symmetry,
                       intensities);
  if (!is_twinned) return diagnosis;
  for (const PointGroup& lower : groups_of_a_twin(symmetry, found.twinning))
    add_alternatives(diagnosis, names_with(lower, symmetry, intensities), symmetry);
  return diagnosis;
}

}  // namespace braggd
