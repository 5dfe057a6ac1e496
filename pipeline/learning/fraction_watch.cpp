#include "pipeline/learning/fraction_watch.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"
#include "crystal/symmetry/point_groups.hpp"
#include "pipeline/advice/geometry_warnings.hpp"

namespace braggd {
namespace {

/// Of each edge, and in radians for each angle or the orientation. One frame fixes a cell poorly.
constexpr float same_group_within = 0.025F;

}  // namespace

void FractionWatch::add(const FractionSample& sample) {
  constexpr std::size_t most_groups = 8;  // misindexed frames keep making new ones
  ++frames_;
  probed_frames_ += sample.probes ? 1 : 0;
  probes_ += sample.probes ? sample.probes->probes() : 0;
  probing_is_over_ |= probed_frames_ > 0 && !sample.probes;

  const Mat3 axes = dual(sample.crystal.a_matrix);
  const auto like = [&](const Group& group) -> std::optional<Mat3> {
    const Mat3 model = dual(group.crystal.a_matrix);
    if (mode_ != Mode::rotation) return matching_axes(axes, model, same_group_within);
    if (!is_same_lattice(axes, model, same_group_within)) return std::nullopt;
    return axes * nearest_whole(in_terms_of(axes, model));
  };
  auto group = std::ranges::find_if(groups_, [&](const Group& each) { return like(each).has_value(); });
  if (group == groups_.end()) {
    if (groups_.size() == most_groups) groups_.pop_back();
    group = groups_.insert(groups_.end(), {sample.crystal});
  }
  const Mat3 alike = like(*group).value_or(axes);
  const Mat3 cb_op = nearest_whole(in_terms_of(axes, alike));
  ++group->frames;
  group->metric_sum = group->metric_sum + transposed(alike) * alike;
  group->spots.add(sample.spots, cb_op);
  if (sample.probes) group->probes.add(*sample.probes, cb_op);
  for (; group != groups_.begin() && group[-1].frames < group->frames; --group)
    std::iter_swap(group - 1, group);
}

std::optional<Superlattice> FractionWatch::superlattice_in(const Group& group,
                                                           const Snapshot& snapshot) const {
  constexpr double widest_obliquity_deg = 2;  // stills can be indexed in any way that fits this well
  // One step of Newton's iteration gives the first frame's axes the mean cell, which is much the better one.
  const Mat3 first = dual(group.crystal.a_matrix);
  const Mat3 axes = (first + dual(first) * group.metric_sum * (1 / static_cast<float>(group.frames))) * 0.5F;
  const PointGroup rotations = lattice_group(axes, widest_obliquity_deg);
  const std::optional<Mat3> cb_op =
      group.probes.larger_cell(mode_ == Mode::rotation ? PointGroup{identity()} : rotations);
  if (!cb_op) return std::nullopt;
  Superlattice superlattice = superlattice_of({dual(axes), classify(dual(axes), {}, header_strain)}, *cb_op,
                                              rotations, snapshot.given_cell);
  // A given cell is never replaced by a larger one.
  if (snapshot.given_cell && !is_similar_cell(dual(superlattice.larger.a_matrix),
                                              dual(snapshot.given_cell->a_matrix), 2 * same_group_within))
    return std::nullopt;
  return superlattice;
}

void FractionWatch::learn(const ModelJob& job, ModelUpdate& update) {
  // Spots are counted on this many indexed frames, which is enough for a harmonic of one spot on each.
  constexpr int most_frames = 64;
  // Probing stops at whichever limit comes first. Frames use a checkpoint that is half as far into the
  // series, so about three times as many are probed in the end. Each still is a different crystal, so stills
  // need more.
  const int scale = mode_ == Mode::rotation ? 1 : 2;
  const int enough_probes = 3000 * scale;
  const int enough_probed_frames = 6 * scale;
  constexpr int overrun = 3;
  // A grid scan is not merged, and cannot spare the time.
  if (mode_ == Mode::grid) return;
  const int frames_before = frames_;
  for (const FrameUpdate& frame_update : job.frame_updates) {
    if (frame_update.fractions && frames_ < most_frames) add(*frame_update.fractions);
  }
  Snapshot& snapshot = update.snapshot;
  // An early answer could miss the weaker of two fractions. But stills need one before their cell is settled.
  constexpr int frames_to_answer_by = 12;
  const bool has_all_probes = probing_is_over_ || probes_ >= overrun * enough_probes;
  const bool is_answer_due =
      job.last || (frames_ > frames_before && (has_all_probes || frames_ >= frames_to_answer_by));
  for (const Group& group : groups_) {
    constexpr int frames_per_frame_of_a_group = 4;  // rarer lattices are mostly misindexed
    if (frames_per_frame_of_a_group * group.frames < frames_) break;
    if (!snapshot.superlattice && is_answer_due) snapshot.superlattice = superlattice_in(group, snapshot);
    if (const auto harmonic = frames_ > frames_before ? group.spots.harmonic() : std::nullopt)
      update.advice.push_back(harmonic_warning(*harmonic));
  }
  const bool is_open = !snapshot.superlattice && frames_ < most_frames;
  snapshot.wants_fractions = frames_ < most_frames;
  snapshot.wants_probes = is_open && probes_ < enough_probes && probed_frames_ < enough_probed_frames;
  update.cell_may_grow = is_open && !has_all_probes;
}

}  // namespace braggd
