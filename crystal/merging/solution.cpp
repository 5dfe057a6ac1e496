#include "crystal/merging/solution.hpp"

#include "crystal/merging/sample.hpp"
#include "crystal/rounding.hpp"
#include "crystal/symmetry/laue_group.hpp"
#include "crystal/symmetry/screw_axes.hpp"

namespace braggd {
namespace {

constexpr std::size_t most_for_symmetry = 100000;
constexpr double rival_log_odds = 3;

/// The space groups that the lattice and the user allow.
class Choices {
 public:
  Choices(const Pool& pool, const MergeOptions& options) : lattice_(pool.lattice()), axes_(pool.axes()) {
    if (options.cell) {
      given_axes_ = axes_of_typed_cell(*options.cell, axes_);
      if (!given_axes_) throw NotMerged("the cell that was given is not that of the data");
    }
    groups_ = subgroups(lattice_);
    if (!options.space_group) return;
    const Cell cell = options.cell.value_or(Cell{});
    given_group_ = gemmi::find_spacegroup_by_name(*options.space_group, cell[3], cell[5]);
    if (given_group_ == nullptr || !given_group_->is_sohncke())
      throw NotMerged(*options.space_group +
                      " is not one of the 65 space groups that a chiral molecule can have");
    std::erase_if(groups_, [&](const PointGroup& each) { return settings(each).empty(); });
    if (groups_.empty()) throw NotMerged("the lattice does not allow space group " + given_group_->xhm());
  }

  [[nodiscard]] std::span<const PointGroup> point_groups() const { return groups_; }

  /// Likeliest first.
  [[nodiscard]] std::vector<GroupSetting> allowed(const PointGroup& rotations,
                                                  std::span<const Normalised> intensities) const {
    std::vector<GroupSetting> all = allowed_settings(settings(rotations), rotations, intensities);
    for (GroupSetting& setting : all) setting = restated(setting, given_axes_, given_group_, lattice_);
    return all;
  }

 private:
  [[nodiscard]] std::vector<GroupSetting> settings(const PointGroup& rotations) const {
    std::vector<GroupSetting> all = settings_of(rotations, lattice_, axes_);
    std::erase_if(all, [&](const GroupSetting& each) {
      return given_group_ != nullptr && each.group->number != given_group_->number;
    });
    return all;
  }

  PointGroup lattice_;
  Mat3 axes_;
  std::optional<Mat3> given_axes_;
  const gemmi::SpaceGroup* given_group_{};
  std::vector<PointGroup> groups_;
};

std::vector<Measurement> thinned(std::span<const Measurement> measurements, const Pool& pool) {
  MeasurementSample sample(pool.lattice(), most_for_symmetry);
  sample.add(measurements);
  return std::move(sample).measurements();
}

/// Also reindexes the sample, and returns its normalised intensities.
std::vector<Normalised> index_consistently(Pool& pool, std::vector<Measurement>& sample) {
  constexpr std::size_t fewest_with_signal = 50;
  std::vector<Normalised> intensities = normalise(thinned(sample, pool), dual(pool.axes()));
  if (intensities.size() < fewest_with_signal) {
    throw NotMerged(sample.size() < fewest_with_signal ? "too few reflections were recorded whole enough"
                                                       : "the reflections are too weak");
  }
  level_out(intensities);
  const std::vector<Mat3> turns =
      consistent_indexing(intensities, pool.lattice(), static_cast<int>(pool.members().size()));
  for (int member = 0; member < std::ssize(turns); ++member) pool.turn(member, turns[member]);
  for (Measurement& each : sample) each.index = reindexed(each.index, turns[each.sweep]);
  for (Normalised& each : intensities) each.index = reindexed(each.index, turns[each.sweep]);
  return intensities;
}

/// As one sweep, since all are on one scale now.
std::vector<Normalised> scaled_intensities(std::vector<Measurement> measurements, const ScaleModel& scales,
                                           const Pool& pool) {
  for (Measurement& each : measurements) {
    each = scales.scaled(each);
    each.sigma *= std::sqrt(scales.errors().poisson);
    each.sweep = 0;
  }
  return normalise(measurements, dual(pool.axes()));
}

std::vector<std::string> names_of_rivals(const Choices& choices, std::span<const ScoredGroup> ranking,
                                         std::span<const Normalised> intensities, const std::string& chosen) {
  std::vector<std::string> names;
  for (const ScoredGroup& group : ranking) {
    if (group.log_odds < ranking.front().log_odds - rival_log_odds) break;
    for (const GroupSetting& setting : choices.allowed(group.rotations, intensities)) {
      const std::string name = setting.group->xhm();
      if (name != chosen && std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

MergeSolution solve_merge(Pool pool, std::vector<Measurement> sample, const MergeOptions& options,
                          ScalingEffort effort, ScaleFitter& fitter) {
  std::vector<Normalised> intensities = index_consistently(pool, sample);
  const Choices choices(pool, options);
  // Unscaled data are given the benefit of the doubt. Once they are scaled, pseudo-symmetry shows.
  const PointGroup presumed =
      rank_point_groups(intensities, pool.lattice(), choices.point_groups(), unscaled_tolerance)
          .front()
          .rotations;
  ScaleModel scales(pool.sweeps(), sample, presumed, effort, fitter);
  intensities = scaled_intensities(thinned(sample, pool), scales, pool);
  const std::vector<ScoredGroup> ranking =
      rank_point_groups(intensities, pool.lattice(), choices.point_groups(), scaled_tolerance);
  const PointGroup& rotations = ranking.front().rotations;
  if (!is_same_group(rotations, presumed))
    scales = ScaleModel(pool.sweeps(), sample, rotations, effort, fitter);

  GroupSetting setting = choices.allowed(rotations, intensities).front();
  std::vector<std::string> rivals = names_of_rivals(choices, ranking, intensities, setting.group->xhm());
  const bool settled = ranking.size() == 1 || ranking[1].log_odds < ranking[0].log_odds - rival_log_odds;
  return {std::move(pool),   std::move(sample), rotations,        std::move(setting),
          std::move(rivals), settled,           std::move(scales)};
}

}  // namespace braggd
