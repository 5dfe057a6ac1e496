#include "crystal/finishing/reindex.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/finishing/reference_match.hpp"
#include "crystal/finishing/scaled_observations.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/settings.hpp"

namespace braggd {
namespace {

/// Restates the operators and directions that refer to the merged axes.
void reindex_findings(MergeReport& report, const Mat3& cb_op) {
  const auto restate = [&](std::string& text) {
    if (text.empty()) return;
    const Mat3 rotation = transposed(from_gemmi(gemmi::parse_triplet(with_letters(text, "hkl", "xyz")).rot));
    text = rotation_text(rotation, cb_op);
  };
  const auto as_vector = [](const std::array<double, 3>& v) {
    return Vec3{static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
  };
  Pathologies& found = report.pathologies;
  if (report.serial) std::ranges::for_each(report.serial->ambiguities, restate);
  if (found.twinning) restate(found.twinning->law);
  if (found.pseudo_symmetry) restate(found.pseudo_symmetry->rotation);
  if (found.pseudo_translation) {
    const Vec3 v = project(dual(cb_op), as_vector(found.pseudo_translation->vector));
    found.pseudo_translation->vector = {v.x - std::floor(v.x), v.y - std::floor(v.y), v.z - std::floor(v.z)};
  }
  if (found.anisotropy) {
    const Vec3 v = project(cb_op, as_vector(found.anisotropy->weakest));
    const float largest = std::ranges::max({v.x, v.y, v.z}, {}, [](float each) { return std::fabs(each); });
    found.anisotropy->weakest = {v.x / largest, v.y / largest, v.z / largest};
  }
}

void reindex_uniques(MergedData& data, const Mat3& cb_op, const CrystalSymmetry& symmetry) {
  for (MergedReflection& each : data.reflections) {
    const auto [index, friedel_sign] = symmetry.to_asu(reindexed(each.index, cb_op));
    each.index = index;
    if (friedel_sign == 1) std::swap(each.plus, each.minus);
  }
  std::vector<std::size_t> order(data.reflections.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return data.reflections[i].index; });
  std::vector<MergedReflection> reflections;
  std::vector<Agreement> agreements;
  for (const std::size_t i : order) {
    reflections.push_back(data.reflections[i]);
    agreements.push_back(data.report.statistics.agreements->at(i));
  }
  data.reflections = std::move(reflections);
  data.report.statistics.agreements = std::make_shared<const std::vector<Agreement>>(std::move(agreements));
}

/// The observations in order of their new unique indices. They are sorted a window at a time, to bound
/// memory.
Stored<Observation> reindexed_observations(const MergedData& data, const Mat3& cb_op,
                                           const CrystalSymmetry& to, Stored<Observation> sorted) {
  constexpr std::int64_t window = 4000000;  // observations
  struct Run {
    Miller index;
    std::int64_t count{}, start{};
  };
  const CrystalSymmetry from(data.report.cell, data.report.space_group);
  std::vector<Run> runs;  // one for each unique reflection, in the old order
  for_each_unique(data, from, [&](Miller index, const std::vector<Equivalent>& equivalents) {
    runs.push_back({to.to_asu(reindexed(index, cb_op)).index, std::ssize(equivalents)});
  });
  std::vector<Run*> in_new_order(runs.size());
  std::ranges::transform(runs, in_new_order.begin(), [](Run& run) { return &run; });
  std::ranges::stable_sort(in_new_order, {}, &Run::index);
  std::int64_t start = 0;
  for (Run* run : in_new_order) run->start = std::exchange(start, start + run->count);

  while (sorted.count < data.observations.count) {
    std::vector<Observation> part(std::min(window, data.observations.count - sorted.count));
    auto run = runs.begin();
    for_each_unique(data, from, [&](Miller /*index*/, const std::vector<Equivalent>& equivalents) {
      std::int64_t place = (run++)->start - sorted.count;
      for (const Equivalent& each : equivalents) {
        if (place >= 0 && place < std::ssize(part)) {
          part[place] = each.observation;
          part[place].index = reindexed(each.observation.index, cb_op);
        }
        ++place;
      }
    });
    sorted.append(part);
  }
  return sorted;
}

}  // namespace

MergedData reindexed_merge(const MergedData& data, const Mat3& cb_op, const std::string& space_group,
                           const MakeStore& make_store) {
  MergedData result = data;
  MergeReport& report = result.report;
  report.space_group = space_group;
  for (MergedPart& part : report.parts) {
    if (part.data)
      part.data =
          std::make_shared<const MergedData>(reindexed_merge(*part.data, cb_op, space_group, make_store));
  }
  if (cb_op == identity()) return result;
  report.cell = cell_of(axes_of(data.report.cell) * cb_op);
  const CrystalSymmetry symmetry(report.cell, space_group);
  report.bravais = GroupSetting{&symmetry.group()}.bravais();
  reindex_findings(report, cb_op);
  reindex_uniques(result, cb_op, symmetry);
  if (data.observations.count > 0)
    result.observations = reindexed_observations(data, cb_op, symmetry, {make_store()});
  for (ScaledSweep& scaled : result.sweeps) {
    scaled.sweep.a_matrix = a_matrix_in_basis(scaled.sweep.a_matrix, cb_op);
    scaled.merged_cb_op = rounded_cb_op(scaled.merged_cb_op * cb_op);
  }
  return result;
}

PlacedStills reindexed_stills(PlacedStills placed, const Mat3& cb_op, const MergeReport& report,
                              const MakeStore& make_store) {
  if (cb_op == identity()) return placed;
  Stored<Placement> placements{make_store()};
  placed.placements.for_each_block([&](std::vector<Placement> block) {
    for (Placement& each : block) {
      if (each.form == 0) each.cb_op = rounded_cb_op(each.cb_op * cb_op);
    }
    placements.append(block);
  });
  placed.placements = placements;
  placed.forms.front().bravais = report.bravais;
  placed.forms.front().cell = report.cell;
  return placed;
}

}  // namespace braggd
