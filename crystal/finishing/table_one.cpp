#include "crystal/finishing/table_one.hpp"

#include <algorithm>

#include "crystal/merging/statistics.hpp"

namespace braggd {
namespace {

template <class IsWanted>
StatisticsTable table_of(std::span<const UniqueReflection> reflections, std::span<const Miller> possible,
                         const CrystalSymmetry& symmetry, IsWanted is_wanted) {
  StatisticsTable table;
  for (const UniqueReflection& each : reflections) {
    if (is_wanted(each.index))
      table.add(static_cast<float>(symmetry.inverse_d(each.index)), each.mean, each.agreement);
  }
  std::vector<float> lengths;
  for (const Miller index : possible) {
    if (is_wanted(index)) lengths.push_back(static_cast<float>(symmetry.inverse_d(index)));
  }
  table.finish(std::move(lengths));
  return table;
}

/// In angstrom: the outermost thin shell that is nearly as complete as the inner data. The search goes
/// inwards, so that an ice ring or a gap between modules does not end the data.
double complete_resolution(const StatisticsTable& table) {
  // A square detector's corners fall to this share at about a tenth beyond its edge, in low symmetry.
  constexpr double least_share = 0.7;
  constexpr double inner_part = 0.6;  // of the highest 1/d: inside the edge, even if the data reach a corner
  constexpr std::int64_t fewest_per_shell = 60, most_shells = 100;
  const double reach = table.max_inverse_d();
  const double needed = least_share * table.shell(0, inner_part * reach).completeness;
  const std::int64_t shells =
      std::clamp<std::int64_t>(table.shell(0, reach).unique / fewest_per_shell, 1, most_shells);
  const auto edge = [&](std::int64_t i) {
    return reach * std::sqrt(static_cast<double>(i) / static_cast<double>(shells));
  };
  std::int64_t last = shells;
  while (last > 1 && table.shell(edge(last - 1), edge(last)).completeness < needed) --last;
  return 1 / edge(last);
}

/// A limit is quoted to a hundredth of an angstrom. It is rounded up, so that it never lies beyond the data.
double quotable(double d_min) {
  constexpr double steps = 100, rounding = 1e-3;
  return std::ceil(d_min * steps - rounding) / steps;
}

std::pair<double, LimitedBy> resolution_limit(const StatisticsTable& table, double complete,
                                              const ResolutionLimits& limits) {
  // A user's limit may lie a little beyond the data. Further out, it would only add empty shells.
  constexpr double furthest_beyond_data = 0.9;
  // Data that end this far inside the detector's edge were integrated only as far as the crystals diffract.
  constexpr double inside_edge = 1.1;
  const double reach = 1 / table.max_inverse_d();
  if (limits.d_min && *limits.d_min >= furthest_beyond_data * reach) return {*limits.d_min, LimitedBy::user};
  if (limits.d_min) return {quotable(reach), LimitedBy::detector};
  const double signal = table.resolution();
  const bool ends_inside = limits.detector_edge > 0 && complete > inside_edge * limits.detector_edge;
  return {quotable(std::max(signal, complete)),
          quotable(signal) > quotable(complete) || ends_inside ? LimitedBy::signal : LimitedBy::detector};
}

/// The resolution in a cone about each reciprocal axis, as in Evans and Murshudov (2013),
/// doi:10.1107/S0907444913000061.
std::array<std::optional<double>, 3> resolution_by_axis(std::span<const UniqueReflection> reflections,
                                                        const CrystalSymmetry& symmetry, double complete) {
  constexpr double cone_deg = 20;              // the half angle
  constexpr std::int64_t fewest_in_cone = 60;  // reflections: one of the thin shells that set a limit
  const auto least_cosine = static_cast<float>(std::cos(radians(cone_deg)));
  const Mat3 a_matrix = dual(symmetry.axes());
  std::array<std::optional<double>, 3> limits;
  for (std::size_t i = 0; const Vec3 axis : {identity().a, identity().b, identity().c}) {
    std::vector<Vec3> directions;
    for (const Mat3& rotation : symmetry.rotations())
      directions.push_back(unit(a_matrix * project(rotation, axis)));
    const StatisticsTable cone = table_of(reflections, {}, symmetry, [&](Miller index) {
      const Vec3 q = unit(a_matrix * to_vector(index));
      return std::ranges::any_of(directions,
                                 [&](Vec3 each) { return std::fabs(dot(each, q)) > least_cosine; });
    });
    if (cone.shell(0, cone.max_inverse_d()).unique >= fewest_in_cone)
      limits.at(i) = quotable(std::max(cone.resolution(), complete));
    ++i;
  }
  return limits;
}

/// The sums for a shell's figures that count Friedel mates separately.
struct MateSums {
  double possible_pairs{}, pairs{}, signal{}, intensity{};

  void add(const MateSums& other) {
    possible_pairs += other.possible_pairs;
    pairs += other.pairs;
    signal += other.signal;
    intensity += other.intensity;
  }

  [[nodiscard]] TableShell with(const ShellStatistics& statistics) const {
    TableShell shell{statistics, possible_pairs > 0 ? pairs / possible_pairs : 0};
    if (pairs > 0) shell.anomalous_signal = signal / pairs;
    if (shell.unique == 0) return shell;
    const auto unique = static_cast<double>(shell.unique);
    shell.anomalous_multiplicity = static_cast<double>(shell.observations) / (unique + pairs);
    shell.mean_intensity = intensity / unique;
    return shell;
  }
};

/// Fills in the shells, in equal steps of 1/d^2. All the reflections lie between `d_max` and `d_min`.
void add_shells(TableOne& table, std::span<const UniqueReflection> reflections,
                std::span<const Miller> possible, const CrystalSymmetry& symmetry, double d_max,
                double d_min) {
  constexpr std::size_t shells = 10;
  std::array<double, shells + 1> edges{};  // in 1/d
  for (std::size_t i = 0; i <= shells; ++i)
    edges.at(i) = std::sqrt(std::lerp(1 / square(d_max), 1 / square(d_min), static_cast<double>(i) / shells));
  std::array<MateSums, shells> sums{};
  const auto sums_for = [&](Miller index) -> MateSums& {
    const auto length = static_cast<float>(symmetry.inverse_d(index));
    return sums.at(std::lower_bound(edges.begin() + 1, edges.end() - 1, length) - edges.begin() - 1);
  };
  for (const Miller index : possible) sums_for(index).possible_pairs += symmetry.is_centric(index) ? 0 : 1;
  for (const UniqueReflection& each : reflections) {
    MateSums& own = sums_for(each.index);
    own.intensity += each.mean.value;
    if (!(each.plus.sigma > 0 && each.minus.sigma > 0) || symmetry.is_centric(each.index)) continue;
    own.pairs += 1;
    own.signal +=
        std::fabs(each.plus.value - each.minus.value) / std::hypot(each.plus.sigma, each.minus.sigma);
  }
  const StatisticsTable within = table_of(reflections, possible, symmetry, [](Miller) { return true; });
  const auto shell_of = [&](std::size_t first, std::size_t end) {
    ShellStatistics shell =
        within.shell(first == 0 ? 0 : edges.at(first), end == shells ? INFINITY : edges.at(end));
    shell.d_max = first == 0 ? d_max : 1 / edges.at(first);
    shell.d_min = end == shells ? d_min : 1 / edges.at(end);
    return shell;
  };
  MateSums all;
  for (std::size_t i = 0; i < shells; ++i) {
    table.shells.push_back(sums.at(i).with(shell_of(i, i + 1)));
    all.add(sums.at(i));
  }
  table.overall = all.with(shell_of(0, shells));
  table.anomalous_resolution = within.anomalous_resolution();
}

}  // namespace

TableOne table_one(std::span<const UniqueReflection> reflections, const CrystalSymmetry& symmetry,
                   const ResolutionLimits& limits) {
  constexpr double beyond_reach = 0.9999;  // so that rounding cannot make the last reflection impossible
  const auto length_of = [&](const UniqueReflection& each) { return symmetry.inverse_d(each.index); };
  const double reach = 1 / length_of(std::ranges::max(reflections, {}, length_of));
  std::vector<Miller> possible = symmetry.unique_reflections(beyond_reach * reach);
  const StatisticsTable all = table_of(reflections, possible, symmetry, [](Miller) { return true; });
  const double complete = complete_resolution(all);
  const auto [d_min, limited_by] = resolution_limit(all, complete, limits);

  std::vector<UniqueReflection> within;
  for (const UniqueReflection& each : reflections) {
    if (symmetry.is_within(each.index, limits.d_max.value_or(INFINITY), d_min)) within.push_back(each);
  }
  if (within.empty() && (limits.d_min || limits.d_max))
    return table_one(reflections, symmetry, {.detector_edge = limits.detector_edge});
  if (within.empty()) return table_one(reflections, symmetry, {.d_min = reach});
  const double d_max =
      std::min(limits.d_max.value_or(INFINITY), 1 / length_of(std::ranges::min(reflections, {}, length_of)));
  if (d_min < reach) possible = symmetry.unique_reflections(d_min);
  std::erase_if(possible,
                [&, limit = d_min](Miller index) { return !symmetry.is_within(index, d_max, limit); });

  TableOne table{.limited_by = limited_by,
                 .resolution_by_axis = resolution_by_axis(reflections, symmetry, complete)};
  add_shells(table, within, possible, symmetry, d_max, d_min);
  return table;
}

}  // namespace braggd
