#include "crystal/finishing/frame_ranges.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/finishing/frame_effects.hpp"
#include "crystal/finishing/scaled_observations.hpp"
#include "crystal/numerics/runs.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

/// A smaller loss of CC1/2 is not worth the multiplicity that leaving the frames out would cost.
constexpr double least_cc_half_loss = 0.002;

/// Divides the frames into stretches, which are the frames of sweeps that overlap, and those into blocks.
class FrameBlocks {
 public:
  struct Stretch {
    FrameRange range;
    std::int64_t block_frames{};
    int first_block{}, blocks{};
    std::vector<int> observations;  // on each frame
  };

  explicit FrameBlocks(const MergedData& data) : stretch_of_(data.sweeps.size()) {
    std::vector<std::size_t> order(data.sweeps.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) {
      return std::pair(data.sweeps[i].dataset, data.sweeps[i].sweep.first_frame);
    });
    for (const std::size_t i : order) {
      add(data.sweeps[i]);
      stretch_of_[i] = stretches.size() - 1;
    }
    divide(data.observations.count);
  }

  /// Counts the observation on its frame, and returns its block.
  int count(const Sweep& sweep, const Observation& observation) {
    Stretch& stretch = stretches[stretch_of_[observation.sweep]];
    const std::int64_t place =
        sweep.first_frame + sweep.place_of(observation.frame) - stretch.range.first_frame;
    ++stretch.observations[place];
    return stretch.first_block +
           static_cast<int>(std::min<std::int64_t>(place / stretch.block_frames, stretch.blocks - 1));
  }

  std::vector<Stretch> stretches;
  std::vector<FrameRange> blocks;

 private:
  void add(const ScaledSweep& scaled) {
    const std::int64_t first = scaled.sweep.first_frame;
    if (stretches.empty() || stretches.back().range.dataset != scaled.dataset ||
        stretches.back().range.last_frame < first)
      stretches.push_back({{scaled.dataset, first, first, scaled.batch_offset}});
    FrameRange& range = stretches.back().range;
    if (!scaled.sweep.is_further_lattice) range.batch_offset = scaled.batch_offset;
    range.last_frame = std::max(range.last_frame, first + scaled.sweep.frames - 1);
  }

  void divide(std::int64_t observations) {
    constexpr std::int64_t most_blocks = 90;           // finer blocks cost time, and find nothing more
    constexpr std::int64_t fewest_observations = 400;  // in a block, for its effect to stand out from noise
    std::int64_t frames = 0;
    for (const Stretch& stretch : stretches) frames += stretch.range.frames();
    const std::int64_t wanted = std::clamp<std::int64_t>(observations / fewest_observations, 1, most_blocks);
    for (Stretch& stretch : stretches) {
      stretch.block_frames = divide_up(frames, wanted);
      stretch.first_block = static_cast<int>(blocks.size());
      stretch.blocks =
          static_cast<int>(std::max<std::int64_t>(stretch.range.frames() / stretch.block_frames, 1));
      stretch.observations.resize(stretch.range.frames());
      for (int i = 0; i < stretch.blocks; ++i) {
        FrameRange& block = blocks.emplace_back(stretch.range);
        block.first_frame += i * stretch.block_frames;
        if (i + 1 < stretch.blocks) block.last_frame = block.first_frame + stretch.block_frames - 1;
      }
    }
  }

  std::vector<std::size_t> stretch_of_;  // by sweep
};

/// In angstrom. Weak frames lower CC1/2, and the estimate with it, so I/sigma may show that the data go
/// further.
double resolution_to_judge(const MergeReport& report) {
  constexpr double clear_signal = 2;  // I/sigma
  double resolution = report.resolution;
  for (const ShellStatistics& shell : report.statistics.shells) {
    if (shell.i_over_sigma > clear_signal) resolution = std::min(resolution, shell.d_min);
  }
  return resolution;
}

/// The reflections that have signal; of a large data set, a random share of them.
BlockSample sample_by_block(const MergedData& data, const CrystalSymmetry& symmetry, FrameBlocks& frames) {
  constexpr std::int64_t most_observations = 1000000;  // bounds the time and the memory
  const auto stride = static_cast<std::uint64_t>(divide_up(data.observations.count, most_observations));
  const double resolution = resolution_to_judge(data.report);
  BlockSample sample;
  for_each_unique(data, symmetry, [&](Miller index, const std::vector<Equivalent>& equivalents) {
    const std::size_t first = sample.measurements.size();
    for (const Equivalent& each : equivalents) {
      const Observation& own = each.observation;
      sample.measurements.push_back(
          {own.intensity, 1 / square(own.sigma), frames.count(data.sweeps[own.sweep].sweep, own)});
    }
    const double volume = std::pow(symmetry.inverse_d(index) * resolution, 3);
    if (volume >= 1 || random_bits(2, index_key(index)) % stride != 0 || symmetry.is_absent(index))
      return sample.measurements.resize(first);
    std::ranges::stable_sort(std::span(sample.measurements).subspan(first), {},
                             &BlockSample::Measurement::block);
    const Intensity mean = mean_of(equivalents, [](const Equivalent&) { return true; });
    sample.uniques.push_back(
        {first, equivalents.size(), static_cast<int>(volume * BlockSample::shells), mean.value, mean.sigma});
  });
  return sample;
}

struct BlockTotals {
  double count{}, i_over_sigma{}, deviations{}, intensities{};
  std::array<double, BlockSample::shells> counts{}, log_weights{};  // by shell
};

std::vector<BlockTotals> block_totals(const BlockSample& sample, std::size_t blocks) {
  std::vector<BlockTotals> totals(blocks);
  for (const BlockSample::Unique& unique : sample.uniques) {
    for (const auto& [intensity, weight, block] : sample.of(unique)) {
      BlockTotals& own = totals[block];
      own.count += 1;
      own.i_over_sigma += intensity * std::sqrt(weight);
      own.counts.at(unique.shell) += 1;
      own.log_weights.at(unique.shell) += std::log(weight);
      own.deviations += unique.count > 1 ? std::fabs(intensity - unique.mean) : 0;
      own.intensities += unique.count > 1 ? unique.mean : 0;
    }
  }
  return totals;
}

/// The weight of each block's observations, as a fraction of that in the best blocks of its stretch, averaged
/// over the shells. Stretches are not compared, because one may be a weak pass that was meant to be weak.
std::vector<double> block_worths(std::span<const BlockTotals> totals, const FrameBlocks& frames) {
  constexpr std::size_t best_part = 10;  // the best tenth of the blocks sets the standard
  std::vector<double> worths;
  for (const FrameBlocks::Stretch& stretch : frames.stretches) {
    const std::span own = totals.subspan(stretch.first_block, stretch.blocks);
    std::vector<BlockTotals> best(own.begin(), own.end());
    std::ranges::stable_sort(best, std::greater{}, &BlockTotals::i_over_sigma);
    best.resize(divide_up(best.size(), best_part));
    for (const BlockTotals& block : own) {
      double worth = 0;
      for (int shell = 0; shell < BlockSample::shells; ++shell) {
        double count = 0;
        double log_weights = 0;
        for (const BlockTotals& each : best) {
          count += each.counts.at(shell);
          log_weights += each.log_weights.at(shell);
        }
        const double share = block.counts.at(shell);
        const double log_ratio =
            share * count > 0 ? block.log_weights.at(shell) / share - log_weights / count : 0;
        worth += share * std::exp(std::min(log_ratio, 0.0));
      }
      worths.push_back(block.count > 0 ? worth / block.count : 1);
    }
  }
  return worths;
}

std::vector<bool> blocks_kept(std::span<const FrameRange> blocks) {
  std::vector<bool> kept;
  for (const FrameRange& block : blocks) kept.push_back(block.fault == FrameFault::none);
  return kept;
}

/// Marks the worst blocks first, and judges the rest again without them, since a bad block makes others look
/// better than they are.
void mark_disagreeing(std::span<FrameRange> blocks, const BlockSample& sample,
                      std::span<const BlockTotals> totals) {
  constexpr double sure_sigmas = 3.5;  // one of 90 sound blocks passes this in one data set of fifty, at most
  // If more than half of the observations disagree with the rest, nothing says which are right.
  double may_go = static_cast<double>(sample.measurements.size()) / 2;
  for (bool changed = true; std::exchange(changed, false);) {
    const std::vector<BlockEffect> effects =
        block_effects(sample, blocks_kept(blocks), Weighting::by_variance);
    std::vector<std::pair<double, std::size_t>> harmful;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i].delta_cc_half = effects[i].delta_cc_half;
      if (blocks[i].fault == FrameFault::none && effects[i].harm_sigmas > sure_sigmas &&
          effects[i].delta_cc_half.value_or(0) < -least_cc_half_loss)
        harmful.emplace_back(*effects[i].delta_cc_half, i);
    }
    std::ranges::sort(harmful);
    for (const auto& [delta, i] : harmful) {
      if (delta > harmful.front().first / 2 || totals[i].count > may_go) break;
      blocks[i].fault = FrameFault::disagrees;
      may_go -= totals[i].count;
      changed = true;
    }
  }
}

/// The worth below which blocks can go, without taking well-measured reflections with them.
double dispensable_worth(std::span<const FrameRange> blocks, const BlockSample& sample,
                         std::span<const double> worths) {
  constexpr double negligible_worth = 0.05;  // twenty such frames then tell less than one good frame
  constexpr double most_lost = 0.02;         // of any shell's reflections
  constexpr float well_measured_sigmas = 3;
  std::array<std::vector<double>, BlockSample::shells> best_worths;  // of each reflection's blocks
  for (const BlockSample::Unique& unique : sample.uniques) {
    double best = 0;
    for (const BlockSample::Measurement& each : sample.of(unique)) {
      if (blocks[each.block].fault == FrameFault::none) best = std::max(best, worths[each.block]);
    }
    best_worths.at(unique.shell)
        .push_back(best > 0 && unique.mean > well_measured_sigmas * unique.sigma ? best : 1);
  }
  double limit = negligible_worth;
  for (std::vector<double>& shell : best_worths) {
    std::ranges::sort(shell);
    if (!shell.empty())
      limit = std::min(limit, shell[static_cast<std::size_t>(most_lost * static_cast<double>(shell.size()))]);
  }
  return limit;
}

/// Marks the blocks that add noise to the half sets, and next to nothing to the weighted means.
void mark_weak(std::span<FrameRange> blocks, const BlockSample& sample, std::span<const double> worths) {
  const double limit = dispensable_worth(blocks, sample, worths);
  std::vector<bool> strong = blocks_kept(blocks);
  for (std::size_t i = 0; i < blocks.size(); ++i) strong[i] = strong[i] && worths[i] >= limit;
  if (strong == blocks_kept(blocks)) return;
  const std::vector<BlockEffect> effects = block_effects(sample, strong, Weighting::equal);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (strong[i] || blocks[i].fault != FrameFault::none ||
        effects[i].delta_cc_half.value_or(0) > -least_cc_half_loss)
      continue;
    blocks[i].fault = FrameFault::weak;
    blocks[i].delta_cc_half = effects[i].delta_cc_half;
  }
}

/// Each frame's fault: that of its block, unless it has no observations.
std::vector<FrameFault> frame_faults(const FrameBlocks::Stretch& stretch,
                                     std::span<const FrameRange> blocks) {
  constexpr double sure_count = 20;  // observations; so many are not all absent by chance
  std::vector<FrameFault> faults;
  for (const FrameRange& block : blocks) faults.insert(faults.end(), block.frames(), block.fault);
  const std::span counts(stretch.observations);
  const double per_frame =
      std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
  for_each_run(
      counts, [](int count) { return count == 0; },
      [&](std::span<const int> run) {
        if (run.front() == 0 && static_cast<double>(run.size()) * per_frame >= sure_count)
          std::fill_n(faults.begin() + (run.data() - counts.data()), run.size(), FrameFault::empty);
      });
  return faults;
}

/// A range's effect on CC1/2 is the mean of its blocks'.
void add_faulty_ranges(std::vector<FrameRange>& faulty, const FrameBlocks::Stretch& stretch,
                       std::span<const FrameRange> all_blocks) {
  const std::span blocks = all_blocks.subspan(stretch.first_block, stretch.blocks);
  const std::vector<FrameFault> faults = frame_faults(stretch, blocks);
  for_each_run(std::span(faults), std::identity{}, [&](std::span<const FrameFault> run) {
    if (run.front() == FrameFault::none) return;
    FrameRange& range = faulty.emplace_back(stretch.range);
    range.first_frame += run.data() - faults.data();
    range.last_frame = range.first_frame + std::ssize(run) - 1;
    range.fault = run.front();
    double sum = 0;
    int count = 0;
    for (const FrameRange& block : blocks) {
      if (block.fault != range.fault || block.last_frame < range.first_frame ||
          block.first_frame > range.last_frame)
        continue;
      sum += block.delta_cc_half.value_or(0);
      range.delta_cc_half = sum / ++count;
    }
  });
}

}  // namespace

JudgedFrames judge_frames(const MergedData& data, const CrystalSymmetry& symmetry) {
  if (data.observations.count == 0) return {};
  FrameBlocks frames(data);
  const BlockSample sample = sample_by_block(data, symmetry, frames);
  JudgedFrames judged{frames.blocks};
  const std::vector<BlockTotals> totals = block_totals(sample, judged.blocks.size());
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i].count > 0) judged.blocks[i].i_over_sigma = totals[i].i_over_sigma / totals[i].count;
    if (totals[i].intensities > 0) judged.blocks[i].r_merge = totals[i].deviations / totals[i].intensities;
  }
  if (data.report.agreement.signal != Signal::absent) {
    mark_disagreeing(judged.blocks, sample, totals);
    mark_weak(judged.blocks, sample, block_worths(totals, frames));
  }
  for (const FrameBlocks::Stretch& stretch : frames.stretches)
    add_faulty_ranges(judged.faulty, stretch, judged.blocks);
  return judged;
}

}  // namespace braggd
