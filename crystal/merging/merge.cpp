#include "crystal/merging/merge.hpp"

#include <map>
#include <utility>

#include "crystal/merging/forecast.hpp"
#include "crystal/merging/merger.hpp"
#include "crystal/merging/sample.hpp"

namespace braggd {
namespace {

constexpr ScalingEffort final_effort{4, true};
constexpr ScalingEffort live_effort{2, false};
constexpr std::size_t most_live = 120000;

template <class Visit>
void for_each_pooled(std::span<const Dataset> datasets, const Pool& pool, Visit visit) {
  for (int i = 0; i < std::ssize(datasets); ++i)
    datasets[i].observations.for_each_block(
        [&](std::vector<Observation> block) { visit(pool.pooled(i, std::move(block))); });
}

/// Deals the observations into runs of a store, each of which holds whole rows of unique reflections and
/// fits in memory, and calls `visit` with each run in turn.
template <class Visit>
void for_each_sorted_run(std::span<const Dataset> datasets, const Pool& pool, const Merger& merger,
                         std::size_t most_in_memory, const Stored<Observation>& store, Visit visit) {
  const auto row_of = [&](const Observation& each) {
    const Miller index = merger.unique_index(each);
    return Miller{index.h, index.k, 0};
  };
  std::map<Miller, std::int64_t> rows;  // first their sizes, and then their runs
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) {
    for (const Observation& each : block) ++rows[row_of(each)];
  });
  std::vector<std::int64_t> starts{0, 0};
  for (auto& [row, size] : rows) {
    if (starts.back() - starts.end()[-2] + size > static_cast<std::int64_t>(most_in_memory))
      starts.push_back(starts.back());
    starts.back() += std::exchange(size, std::ssize(starts) - 2);
  }

  std::vector<std::int64_t> next = starts;
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) {
    std::vector<std::vector<Observation>> dealt(starts.size() - 1);
    for (const Observation& each : block) dealt[rows[row_of(each)]].push_back(each);
    for (std::size_t run = 0; run < dealt.size(); ++run) {
      store.write(next[run], dealt[run]);
      next[run] += std::ssize(dealt[run]);
    }
  });
  for (std::size_t run = 0; run + 1 < starts.size(); ++run)
    visit(store.read(starts[run], starts[run + 1] - starts[run]));
}

std::size_t sweep_count(std::span<const Dataset> datasets) {
  std::size_t count = 0;
  for (const Dataset& dataset : datasets) count += dataset.sweeps.size();
  return count;
}

}  // namespace

MergedData merge_datasets(std::span<const Dataset> datasets, const MergeOptions& options, ScaleFitter& fitter,
                          const MakeStore& make_store) {
  const Pool pool(datasets, options);
  ObservationSample sample(pool.lattice(), options.most_in_memory);
  for_each_pooled(datasets, pool, [&](std::span<const Observation> block) { sample.add(block); });
  const bool whole = sample.share() == 1;
  const MergeSolution solution = solve_merge(pool, sample.take(), options, final_effort, fitter);

  Merger merger(solution, options.targets);
  Stored<Observation> observations{make_store()};
  const auto merge = [&](std::span<const Observation> run) { observations.append(merger.merge(run)); };
  if (whole) {
    merge(solution.sample);
  } else {
    for_each_sorted_run(datasets, solution.pool, merger, options.most_in_memory, {make_store()}, merge);
  }
  MergedData data = std::move(merger).finish([](Miller) { return true; });
  data.observations = std::move(observations);
  const std::int64_t drawn =
      std::llround(static_cast<double>(data.report.coverage.possible) * sample.share());
  if (data.report.coverage.enough)
    data.report.coverage = forecast(data.report, drawn, solution, sample, options.targets, nullptr);
  return data;
}

struct LiveMerge::State {
  std::size_t sweeps{};
  Pool pool;
  ObservationSample sample{pool.lattice(), most_live};
  std::vector<std::int64_t> taken;  // from each dataset
};

LiveMerge::LiveMerge(MergeOptions options) : options_(std::move(options)) {}
LiveMerge::~LiveMerge() = default;

MergedData LiveMerge::update(std::span<const Dataset> datasets, const Bitmap* masked, ScaleFitter& fitter) {
  // A young sweep's cell is rough, so its lattice is judged afresh for as long as that costs little.
  if (!state_ || state_->sweeps != sweep_count(datasets) || state_->sample.share() == 1)
    state_ = std::make_unique<State>(State{sweep_count(datasets), Pool(datasets, options_)});
  auto& [sweeps, pool, sample, taken] = *state_;
  pool.refresh(datasets);
  taken.resize(datasets.size());
  for (int i = 0; i < std::ssize(datasets); ++i) {
    datasets[i].observations.for_each_block(
        [&](std::vector<Observation> block) { state_->sample.add(state_->pool.pooled(i, std::move(block))); },
        std::exchange(taken[i], datasets[i].observations.count));
  }
  const auto is_drawn = [&](Miller index) { return state_->sample.draws(index); };
  MergeSolution solution = solve_merge(pool, sample.observations(), options_, live_effort, fitter);
  std::erase_if(solution.sample, [&](const Observation& each) { return !is_drawn(each.index); });
  Merger merger(solution, options_.targets);
  merger.merge(solution.sample);
  MergedData data = std::move(merger).finish(is_drawn);
  data.report.share = sample.share();
  if (masked != nullptr)
    data.report.coverage =
        forecast(data.report, data.report.coverage.possible, solution, sample, options_.targets, masked);
  return data;
}

}  // namespace braggd
