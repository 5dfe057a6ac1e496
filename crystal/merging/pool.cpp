#include "crystal/merging/pool.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/merging/members.hpp"
#include "crystal/merging/merge.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/choices.hpp"

namespace braggd {
namespace {

const Sweep& longest_sweep(std::span<const Dataset> datasets) {
  const Sweep* longest = nullptr;
  for (const Dataset& dataset : datasets) {
    for (const Sweep& sweep : dataset.sweeps) {
      if (!dataset.is_left_out && sweep.frames > (longest == nullptr ? 0 : longest->frames)) longest = &sweep;
    }
  }
  if (longest == nullptr) throw NotMerged("no lattice was followed through the rotation");
  return *longest;
}

/// The change of basis that makes the sweep's cell match `reduced_axes`, if there is one. `usual_cb_op` is
/// tried first, so that sweeps that are already indexed alike stay so.
std::optional<Mat3> common_cb_op(const Sweep& sweep, const Mat3& reduced_axes, const Mat3& usual_cb_op) {
  const Mat3 own_axes = dual(sweep.a_matrix);
  if (is_similar_cell(own_axes * usual_cb_op, reduced_axes, isomorphous_within)) return usual_cb_op;
  const std::optional<Mat3> alike = matching_axes(niggli_axes(own_axes), reduced_axes, isomorphous_within);
  return alike ? std::optional(nearest_whole(in_terms_of(own_axes, *alike))) : std::nullopt;
}

/// Batches count from 1. A sweep whose batches would clash with earlier ones starts after the next hundred,
/// as in 101 or 201. Further lattices come last, so that the others keep their frames' numbers. Updates
/// `last_batch`.
std::vector<std::int64_t> batch_offsets_of(const Dataset& dataset, std::optional<std::int64_t>& last_batch) {
  constexpr int batch_block = 100;
  std::vector<std::int64_t> offsets(dataset.sweeps.size());
  std::int64_t offset = 1;
  for (const bool further : {false, true}) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const Sweep& sweep = dataset.sweeps[i];
      if (sweep.is_further_lattice != further) continue;
      if (last_batch >= sweep.first_frame + offset)
        offset =
            (*last_batch / batch_block + 1) * batch_block + 1 - std::min<std::int64_t>(sweep.first_frame, 0);
      offsets[i] = offset;
      last_batch = sweep.first_frame + sweep.frames - 1 + offset;
    }
  }
  return offsets;
}

}  // namespace

bool may_be_merged(const Dataset& first, const Dataset& second) {
  if (first.sweeps.empty() || second.sweeps.empty()) return true;
  const auto longest = [](const Dataset& dataset) {
    return std::ranges::max(dataset.sweeps, {}, &Sweep::frames);
  };
  return common_cb_op(longest(first), niggli_axes(dual(longest(second).a_matrix)), identity()).has_value();
}

Pool::Pool(std::span<const Dataset> datasets, const MergeOptions& options)
    : excluded_(options.excluded_batches) {
  const Mat3 reference_axes = dual(longest_sweep(datasets).a_matrix);
  const Mat3 reduced_axes = niggli_axes(reference_axes);
  lattice_ = lattice_to_try(reduced_axes, options);
  std::optional<std::int64_t> last_batch;
  for (int dataset = 0; dataset < std::ssize(datasets); ++dataset) {
    const std::vector<std::int64_t> batch_offsets = batch_offsets_of(datasets[dataset], last_batch);
    std::vector<int>& member_of = member_of_.emplace_back();
    for (const Sweep& sweep : datasets[dataset].sweeps) {
      const auto cb_op =
          sweep.frames > 0 && !datasets[dataset].is_left_out
              ? common_cb_op(sweep, reduced_axes, nearest_whole(in_terms_of(reference_axes, reduced_axes)))
              : std::nullopt;
      if (cb_op)
        members_.push_back(
            {sweep, dataset, static_cast<int>(member_of.size()), *cb_op, batch_offsets[member_of.size()]});
      member_of.push_back(cb_op ? static_cast<int>(members_.size()) - 1 : -1);
      left_out_ += cb_op ? 0 : 1;
    }
  }
  refresh(datasets);
}

void Pool::refresh(std::span<const Dataset> datasets) {
  for (Member& member : members_) {
    member.sweep = datasets[member.dataset].sweeps.at(member.place);
    member.sweep.a_matrix = a_matrix_in_basis(member.sweep.a_matrix, member.cb_op);
  }
}

void Pool::reindex(int member, const Mat3& rotation) {
  Member& changed = members_.at(member);
  changed.cb_op = changed.cb_op * rotation;
  changed.sweep.a_matrix = a_matrix_in_basis(changed.sweep.a_matrix, rotation);
}

std::vector<Observation> Pool::pooled(int dataset, std::vector<Observation> observations) const {
  for (Observation& each : observations) {
    each.sweep = member_of_[dataset].at(each.sweep);
    if (each.sweep < 0) continue;
    const Member& member = members_[each.sweep];
    each.index = reindexed(each.index, member.cb_op);
    const std::int64_t batch =
        member.sweep.first_frame + member.sweep.place_of(each.frame) + member.batch_offset;
    if (std::ranges::any_of(excluded_,
                            [&](BatchRange range) { return batch >= range.first && batch <= range.last; }))
      each.sweep = -1;
  }
  std::erase_if(observations, [](const Observation& each) { return each.sweep < 0; });
  return observations;
}

std::vector<Sweep> Pool::sweeps() const {
  std::vector<Sweep> sweeps(members_.size());
  std::ranges::transform(members_, sweeps.begin(), &Member::sweep);
  return sweeps;
}

std::vector<int> Pool::main_sweeps() const {
  std::vector<int> main;
  for (const Member& member : members_) {
    const auto frames_if_shared = [&](const Member& other) {
      return other.dataset == member.dataset && other.sweep.shares_frames_with(member.sweep)
                 ? other.sweep.frames
                 : 0;
    };
    main.push_back(
        static_cast<int>(std::ranges::max_element(members_, {}, frames_if_shared) - members_.begin()));
  }
  return main;
}

Mat3 Pool::axes() const {
  Cell mean{};
  double frames = 0;
  for (const Member& member : members_) {
    // A further lattice's cell is from one sector, and counts for no more than one frame.
    const Cell cell = cell_of(dual(member.sweep.a_matrix));
    const auto weight = static_cast<double>(member.sweep.is_further_lattice ? 1 : member.sweep.frames);
    frames += weight;
    for (std::size_t i = 0; i < mean.size(); ++i) mean.at(i) += (cell.at(i) - mean.at(i)) * weight / frames;
  }
  return axes_of(mean);
}

}  // namespace braggd
