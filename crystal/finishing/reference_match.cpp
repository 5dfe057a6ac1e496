#include "crystal/finishing/reference_match.hpp"

#include <algorithm>
#include <unordered_map>

#include "crystal/lattice/cell.hpp"
#include "crystal/maps/fourier.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/crystal_symmetry.hpp"
#include "crystal/symmetry/settings.hpp"

namespace braggd {
namespace {

/// The changes of basis that bring the data's cell near to the reference's.
std::vector<Mat3> cb_ops_between(const CrystalSymmetry& data, const CrystalSymmetry& reference) {
  // Relative for edges, in radians for angles. Soaking and cooling change a cell by a few per cent.
  constexpr float same_form_within = 0.05F;
  // Both cells are reduced, so larger multiples are not needed.
  constexpr int reach = 2, width = 2 * reach + 1;
  const Mat3 own = data.reduced_axes();
  const Mat3 wanted = reference.reduced_axes();
  const auto as_long_as = [&](Vec3 axis) {
    std::vector<Vec3> found;
    for (int i = 0; i < width * width * width; ++i) {
      const Vec3 vector =
          to_vector({i / (width * width) - reach, i / width % width - reach, i % width - reach});
      if (std::fabs(norm(own * vector) / norm(axis) - 1) < same_form_within) found.push_back(vector);
    }
    return found;
  };
  const std::vector<Vec3> second = as_long_as(wanted.b);
  const std::vector<Vec3> third = as_long_as(wanted.c);
  const Mat3 from_reduced = rounded_cb_op(in_terms_of(wanted, reference.axes()));
  std::vector<Mat3> cb_ops;
  for (const Vec3 a : as_long_as(wanted.a)) {
    for (const Vec3 b : second) {
      for (const Vec3 c : third) {
        const Mat3 change{a, b, c};
        if (determinant(change) == 1 && is_similar_cell(own * change, wanted, same_form_within))
          cb_ops.push_back(rounded_cb_op(in_terms_of(data.axes(), own * change) * from_reduced));
      }
    }
  }
  return cb_ops;
}

/// The data's reflections that are compared, in order of resolution.
std::vector<const MergedReflection*> reflections_to_compare(const MergedData& data,
                                                            const CrystalSymmetry& symmetry) {
  constexpr double solvent_d = 10;     // angstrom; beyond this spacing, a model without solvent is far off
  constexpr std::size_t enough = 200;  // reflections; with fewer, those of lowest resolution are needed too
  constexpr std::size_t most = 20000;
  std::vector<const MergedReflection*> chosen;
  for (const MergedReflection& each : data.reflections) {
    if (symmetry.is_within(each.index, INFINITY, data.report.resolution)) chosen.push_back(&each);
  }
  const auto length_of = [&](const MergedReflection* each) { return symmetry.inverse_d(each->index); };
  std::ranges::stable_sort(chosen, {}, length_of);
  const auto first = std::ranges::lower_bound(chosen, 1 / solvent_d, {}, length_of);
  if (static_cast<std::size_t>(chosen.end() - first) >= enough) chosen.erase(chosen.begin(), first);
  chosen.resize(std::min(chosen.size(), most));
  return chosen;
}

/// The correlation of pairs of amplitudes in order of resolution, each relative to the mean of its shell.
std::optional<double> shell_correlation(std::span<const std::array<double, 2>> pairs) {
  constexpr std::size_t shell_size = 50, fewest_pairs = 30;
  double xx = 0, xy = 0, yy = 0;
  for_each_part(pairs, pairs.size() / shell_size, [&](std::span<const std::array<double, 2>> shell) {
    std::array<double, 2> sums{};
    for (const auto& [x, y] : shell) sums = {sums[0] + x, sums[1] + y};
    if (!(sums[0] > 0 && sums[1] > 0)) return;
    const auto count = static_cast<double>(shell.size());
    for (const std::array<double, 2>& pair : shell) {
      const double x = pair[0] * count / sums[0] - 1;
      const double y = pair[1] * count / sums[1] - 1;
      xx += x * x;
      xy += x * y;
      yy += y * y;
    }
  });
  return pairs.size() >= fewest_pairs && xx * yy > 0 ? std::optional(xy / std::sqrt(xx * yy)) : std::nullopt;
}

double amplitude_from(float intensity) { return std::sqrt(std::max(intensity, 0.0F)); }

float distance_between(const Mat3& first, const Mat3& second) {
  return norm(first.a - second.a) + norm(first.b - second.b) + norm(first.c - second.c);
}

}  // namespace

bool ReferenceMatch::is_unrelated() const {
  // Unrelated structures reach about 0.1, through their shared centric zones and anisotropy.
  constexpr double least_cc = 0.2, sure_sigmas = 4;
  return cc && *cc < std::max(least_cc, sure_sigmas / std::sqrt(static_cast<double>(reflections)));
}

std::vector<ReferenceReflection> reflections_to_match(const Reference& reference) {
  if (reference.atoms.empty()) return reference.reflections;
  // A model that is off by an angstrom still correlates at this resolution. A small cell goes further, to
  // have enough reflections.
  constexpr double usual_d_min = 4.5, wanted_reflections = 600;
  const CrystalSymmetry symmetry(reference.cell, reference.space_group);
  const double reflections_to_one_angstrom =
      2 * std::numbers::pi / 3 * symmetry.cell().volume / symmetry.operations().order();
  const std::vector<Miller> indices = symmetry.unique_reflections(
      std::min(usual_d_min, std::cbrt(reflections_to_one_angstrom / wanted_reflections)));
  const StructureFactors factors = atom_factors(reference.atoms, symmetry, indices);
  std::vector<ReferenceReflection> reflections;
  for (std::size_t i = 0; i < indices.size(); ++i) reflections.push_back({indices[i], std::norm(factors[i])});
  return reflections;
}

std::optional<ReferenceMatch> match_reference(const MergedData& data, const Reference& reference,
                                              const std::vector<ReferenceReflection>& reflections) {
  const CrystalSymmetry own(data.report.cell, data.report.space_group);
  const CrystalSymmetry other(reference.cell, reference.space_group);
  std::unordered_map<std::int64_t, double> amplitudes;
  for (const ReferenceReflection& each : reflections) {
    if (each.intensity)
      amplitudes.try_emplace(other.orbit_of(each.index).key, amplitude_from(*each.intensity));
  }
  const std::vector<const MergedReflection*> compared = reflections_to_compare(data, own);
  std::vector<ReferenceMatch> matches;
  for (const Mat3& cb_op : cb_ops_between(own, other)) {
    std::vector<std::array<double, 2>> pairs;
    for (const MergedReflection* each : compared) {
      const auto found = amplitudes.find(other.orbit_of(reindexed(each->index, cb_op)).key);
      if (found != amplitudes.end()) pairs.push_back({amplitude_from(each->mean.value), found->second});
    }
    matches.push_back({cb_op, shell_correlation(pairs), std::ssize(pairs), own.has_rotations_of(other, cb_op),
                       own.has_symmetry_of(other, cb_op)});
  }
  if (matches.empty()) return std::nullopt;
  return std::ranges::max(matches, {}, [&](const ReferenceMatch& each) {
    // Of choices that make the same cell, the one that changes the indices least is taken.
    constexpr float angstroms_per_change = 0.01F;
    const float miss = distance_between(axes_of(cell_of(own.axes() * each.cb_op)), other.axes()) +
                       angstroms_per_change * distance_between(each.cb_op, identity());
    return std::tuple(each.cc, each.has_same_symmetry, each.has_same_rotations, -miss);
  });
}

std::vector<std::string> other_indexings(const MergeReport& report) {
  constexpr double alike_obliquity_deg = 1;  // cells that differ by more are told apart by their edges
  const CrystalSymmetry symmetry(report.cell, report.space_group);
  const Mat3 reduced_axes = symmetry.reduced_axes();
  const Mat3 from_reduced = rounded_cb_op(in_terms_of(reduced_axes, symmetry.axes()));
  PointGroup lattice = lattice_group(reduced_axes, alike_obliquity_deg);
  const auto on_merged_axes = [&](const Mat3& rotation) {
    return rounded_cb_op(in_terms_of(from_reduced, rotation * from_reduced));
  };
  // Each way of indexing is named by its simplest operator.
  std::ranges::sort(lattice, {}, [&](const Mat3& rotation) {
    const std::string text = reindexing_text(on_merged_axes(rotation));
    return std::tuple(order_of(rotation), text.size(), text.starts_with('-'), text);
  });
  PointGroup covered = symmetry.rotations();
  std::vector<std::string> operators;
  for (const Mat3& rotation : lattice) {
    const Mat3 cb_op = on_merged_axes(rotation);
    if (holds(covered, cb_op) || !symmetry.has_symmetry_of(symmetry, cb_op)) continue;
    operators.push_back(reindexing_text(cb_op));
    for (const Mat3& own : symmetry.rotations()) covered.push_back(rounded_cb_op(cb_op * own));
  }
  return operators;
}

}  // namespace braggd
