#include "crystal/merging/merge.hpp"

#include <map>
#include <utility>

#include "crystal/lattice/cell.hpp"
#include "crystal/merging/forecast.hpp"
#include "crystal/merging/merger.hpp"
#include "crystal/merging/sample.hpp"

namespace braggd {
namespace {

/// Empirical: further rounds refine the weights and the error model, but a live merge must be quick.
constexpr ScalingEffort final_effort{.rounds = 5, .surfaces = true};
constexpr ScalingEffort live_effort{.rounds = 2, .surfaces = false};
/// Bounds the time of a live update. A smaller sample gives noisier statistics.
constexpr std::size_t most_live_observations = 120000;

template <class Visit>
void for_each_pooled(std::span<const Dataset> datasets, const Pool& pool, Visit visit) {
  for (int i = 0; i < std::ssize(datasets); ++i) {
    if (datasets[i].is_left_out) continue;
    datasets[i].observations.for_each_block(
        [&](std::vector<Observation> block) { visit(pool.pooled(i, std::move(block))); });
  }
}

/// An external sort. Distributes the observations into partitions of the scratch array `store`, and calls
/// `visit` with each partition in order of index. A partition fits in memory and holds whole rows, where a
/// row is all the unique reflections with one h and k.
template <class Visit>
void for_each_sorted_partition(std::span<const Dataset> datasets, const Pool& pool, const Merger& merger,
                               std::size_t most_in_memory, const Stored<Observation>& store, Visit visit) {
  const auto row_of = [&](const Observation& each) {
    const Miller index = merger.unique_index(each);
    return Miller{index.h, index.k, 0};
  };
  std::map<Miller, std::int64_t> rows;  // each row's observation count, and later its partition
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) {
    for (const Observation& each : block) ++rows[row_of(each)];
  });
  std::vector<std::int64_t> starts{0, 0};  // each partition's start in `store`, and then the end
  for (auto& [row, size] : rows) {
    if (starts.back() - starts.end()[-2] + size > static_cast<std::int64_t>(most_in_memory))
      starts.push_back(starts.back());
    starts.back() += std::exchange(size, std::ssize(starts) - 2);
  }

  std::vector<std::int64_t> next = starts;
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) {
    std::vector<std::vector<Observation>> dealt(starts.size() - 1);
    for (const Observation& each : block) dealt[rows[row_of(each)]].push_back(each);
    for (std::size_t partition = 0; partition < dealt.size(); ++partition) {
      store.write(next[partition], dealt[partition]);
      next[partition] += std::ssize(dealt[partition]);
    }
  });
  for (std::size_t partition = 0; partition + 1 < starts.size(); ++partition)
    visit(store.read(starts[partition], starts[partition + 1] - starts[partition]));
}

std::size_t sweep_count(std::span<const Dataset> datasets) {
  std::size_t count = 0;
  for (const Dataset& dataset : datasets) count += dataset.sweeps.size();
  return count;
}

MemberEvidence evidence_of(std::span<const Dataset> all, std::span<const int> members,
                           const MergeOptions& options) {
  std::vector<Dataset> datasets(all.begin(), all.end());
  for (int i = 0; i < std::ssize(all); ++i) datasets[i].is_left_out = !std::ranges::binary_search(members, i);
  const Pool pool(datasets, options);
  ObservationSample sample(pool.lattice(), most_for_symmetry);
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) { sample.add(block); });
  MemberEvidence evidence = evidence_of_datasets(pool, sample.take(), options);
  for (Normalised& each : evidence.intensities)
    each.sweep = static_cast<int>(std::ranges::lower_bound(members, each.sweep) - members.begin());
  return evidence;
}

std::vector<MemberReport> choose_datasets(std::span<const Dataset> datasets, const MergeOptions& options) {
  std::vector<std::optional<Mat3>> axes(datasets.size());
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (!datasets[i].sweeps.empty() && (datasets[i].observations.count > 0 || datasets.size() == 1))
      axes[i] = niggli_axes(dual(std::ranges::max(datasets[i].sweeps, {}, &Sweep::frames).a_matrix));
  }
  // Data with a wrong rotation are better than none, but must not spoil sound data.
  const bool has_sound_data = std::ranges::any_of(
      datasets, [](const Dataset& each) { return each.observations.count > 0 && !each.has_wrong_rotation; });
  const auto is_refused = [&](std::size_t i) {
    return datasets[i].has_wrong_rotation && has_sound_data && !options.keep_all;
  };
  std::vector<std::optional<Mat3>> offered = axes;
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (is_refused(i)) offered[i].reset();
  }
  std::vector<MemberReport> reports = choose_members(
      offered, [&](std::span<const int> members) { return evidence_of(datasets, members, options); },
      options);
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (is_refused(i) && axes[i])
      reports[i] = {.cell = cell_of(*axes[i]), .reason = "its crystal does not turn as its header says"};
  }
  return reports;
}

/// Marks the first datasets as their reports say.
std::vector<Dataset> as_chosen(std::span<const Dataset> datasets, std::span<const MemberReport> reports) {
  std::vector<Dataset> marked(datasets.begin(), datasets.end());
  for (std::size_t i = 0; i < reports.size(); ++i) marked[i].is_left_out = reports[i].is_left_out();
  return marked;
}

}  // namespace

MergedData merge_datasets(std::span<const Dataset> offered, const MergeOptions& options, ScaleFitter& fitter,
                          const MakeStore& make_store) {
  const std::vector<MemberReport> members = choose_datasets(offered, options);
  const std::vector<Dataset> datasets = as_chosen(offered, members);
  const Pool pool(datasets, options);
  ObservationSample sample(pool.lattice(), options.most_in_memory);
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) { sample.add(block); });
  const bool sample_is_whole = sample.share() == 1;
  const MergeSolution solution = solve_merge(pool, sample.take(), options, final_effort, fitter);

  Merger merger(solution, options.targets);
  merger.keep_wavelengths_apart();
  Stored<Observation> observations{make_store()};
  const auto merge = [&](std::span<const Observation> partition) {
    observations.append(merger.merge(partition));
  };
  if (sample_is_whole) {
    merge(solution.sample);
  } else {
    for_each_sorted_partition(datasets, solution.pool, merger, options.most_in_memory, {make_store()}, merge);
  }
  MergedData data = std::move(merger).finish([](Miller) { return true; });
  data.observations = std::move(observations);
  data.report.members = members;
  data.has_wrong_rotation = std::ranges::all_of(
      datasets, [](const Dataset& each) { return each.is_left_out || each.has_wrong_rotation; });
  const std::int64_t possible_in_sample =
      std::llround(static_cast<double>(data.report.coverage.possible) * sample.share());
  // Looks back for the frame at which the targets were first met.
  if (data.report.coverage.enough)
    data.report.coverage =
        forecast(data.report, possible_in_sample, solution, sample, options.targets, /*mask=*/nullptr);
  return data;
}

struct LiveMerge::State {
  std::size_t sweeps{};
  Pool pool;
  ObservationSample sample{pool.lattice(), most_live_observations};
  std::vector<std::int64_t> taken;  // the number of observations read so far from each dataset
  bool is_short = true;             // the sample still held all the observations when the symmetry was judged
  std::optional<FoundSymmetry> standing;  // the latest judgement, if a later update may rely on it

  void read_new_observations(std::span<const Dataset> datasets) {
    pool.refresh(datasets);
    taken.resize(datasets.size());
    for (int i = 0; i < std::ssize(datasets); ++i) {
      datasets[i].observations.for_each_block(
          [&](std::vector<Observation> block) { sample.add(pool.pooled(i, std::move(block))); },
          std::exchange(taken[i], datasets[i].observations.count));
    }
  }

  MergeSolution solve(const MergeOptions& options, ScaleFitter& fitter) {
    if (standing)
      return {pool, sample.observations(), *standing,
              ScaleModel(pool.sweeps(), pool.main_sweeps(), sample.observations(), standing->rotations,
                         live_effort, fitter)};
    is_short = sample.share() == 1;
    MergeSolution solution = solve_merge(pool, sample.observations(), options, live_effort, fitter);
    // Several sweeps must also be indexed alike, which is a part of the judgement.
    if (solution.symmetry.has_no_rival && sweeps == 1) standing = solution.symmetry;
    return solution;
  }
};

LiveMerge::LiveMerge(MergeOptions options) : options_(std::move(options)) {}
LiveMerge::~LiveMerge() = default;

MergedData LiveMerge::update(std::span<const Dataset> offered, const Bitmap* masked, ScaleFitter& fitter,
                             Judging judging) {
  // The earlier datasets are judged among themselves, and again only if they grow by a tenth. The last is
  // still too short.
  const std::span earlier = offered.first(offered.size() - 1);
  std::int64_t earlier_count = 0;
  for (const Dataset& each : earlier) earlier_count += each.observations.count;
  if (earlier_count > 0 && earlier_count >= judged_count_ + judged_count_ / 10 + 1) {
    members_ = choose_datasets(
        earlier, {.space_group = options_.space_group, .cell = options_.cell, .keep_all = options_.keep_all});
    judged_count_ = earlier_count;
    state_.reset();
  }
  const std::vector<Dataset> datasets = as_chosen(offered, members_);
  if (state_ && judging == Judging::always) state_->standing.reset();
  // A short sweep's cell is rough, so its pool and lattice symmetry are rebuilt for every judgement.
  if (!state_ || state_->sweeps != sweep_count(datasets) || (state_->is_short && !state_->standing))
    state_ = std::make_unique<State>(State{sweep_count(datasets), Pool(datasets, options_)});
  state_->read_new_observations(datasets);
  const ObservationSample& sample = state_->sample;
  const auto is_drawn = [&](Miller index) { return sample.draws(index); };
  MergeSolution solution = state_->solve(options_, fitter);
  // Axial reflections that were kept only to find screw axes would bias the statistics.
  std::erase_if(solution.sample, [&](const Observation& each) { return !is_drawn(each.index); });
  Merger merger(solution, options_.targets);
  merger.merge(solution.sample);
  MergedData data = std::move(merger).finish(is_drawn);
  data.report.share = sample.share();
  data.report.members = members_;
  data.report.members.resize(datasets.size());
  if (masked != nullptr)
    data.report.coverage =
        forecast(data.report, data.report.coverage.possible, solution, sample, options_.targets, masked);
  return data;
}

}  // namespace braggd
