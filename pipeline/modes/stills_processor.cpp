// Processes the stills of a serial run or a grid scan: learns their cells and geometry, analyses the first
// hits again with the refined values, and stores every crystal.
#include "crystal/lattice/cell.hpp"
#include "crystal/serial/cell_learner.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "crystal/serial/stills_surveyor.hpp"
#include "pipeline/advice/geometry_warnings.hpp"
#include "pipeline/frames/analysis.hpp"
#include "pipeline/modes/ordered_work.hpp"
#include "pipeline/modes/processor.hpp"
#include "pipeline/modes/stills_planner.hpp"

namespace braggd {
namespace {

/// The first analysis stands if the second finds no crystal.
PlannedStills analyse_still_again(PlannedStills planned, const Snapshot& snapshot, Lane& lane) {
  analyse({&*planned.to_redo, 1}, snapshot, lane, [&](Analysis analysis) {
    if (auto* again = std::get_if<StillsUpdate>(&analysis.frame_update.kept);
        again != nullptr && !again->crystals.stills.empty())
      planned.crystals = std::move(again->crystals);
  });
  planned.to_redo->data = {};
  return planned;
}

/// A second analysis is only for the crystals, so it skips what the model has already learnt from the frame.
Snapshot for_crystals_only(Snapshot snapshot) {
  snapshot.radial_shells = {};
  snapshot.wants_background = snapshot.wants_fractions = snapshot.wants_crystal_spots = false;
  return snapshot;
}

/// Spots seldom show how a weak superlattice lies, so its crystals are sought by their strong reflections.
std::vector<KnownCrystal> cells_to_search(std::vector<KnownCrystal> cells,
                                          const std::optional<Superlattice>& superlattice) {
  constexpr float same_form_within = 0.03F;  // of each edge, and in radians for each angle
  if (!superlattice) return cells;
  const auto has_cell_of = [&](const KnownCrystal& cell, const KnownCrystal& model) {
    return matching_axes(dual(cell.a_matrix), dual(model.a_matrix), same_form_within).has_value();
  };
  std::erase_if(cells, [&](const KnownCrystal& each) { return has_cell_of(each, superlattice->larger); });
  if (std::ranges::none_of(cells,
                           [&](const KnownCrystal& each) { return has_cell_of(each, superlattice->strong); }))
    cells.insert(cells.begin(), superlattice->strong);
  return cells;
}

/// Why the crystals are only sorted by their cells; empty if they are to be merged too.
std::string why_only_sorted(const SeriesInfo& series) {
  if (series.mode == Mode::grid) return "they are a grid scan's";
  return series.mode_is_guessed ? "the series' start was missed, and no option says whether the crystal turns"
                                : "";
}

class StillsProcessor final : public Processor {
 public:
  explicit StillsProcessor(ProcessorSetup setup)
      : Processor(std::move(setup)), why_only_sorted_(why_only_sorted(*setup_.series)) {
    intensities_.data =
        StillsRun{.polarisation = setup_.series->settings.polarisation.value_or(synchrotron_polarisation)};
  }

  void start(const Snapshot& initial, std::optional<std::int64_t> cache_bytes) override {
    if (!initial.geometry) return;
    const Experiment header{*initial.geometry, initial.goniometer};
    learning_ = {header, make_stills_surveyor(header)};
    if (initial.keep != Keep::stills) return;
    learning_.cells.emplace(header);
    learning_.planner.emplace(cache_bytes.value_or(0));
  }

  [[nodiscard]] bool integrates() const override { return learning_.planner.has_value(); }
  void abandon() override { learning_.planner.reset(); }

  void learn(ModelJob& job, LatticeSearch& search, ModelUpdate& update) override {
    std::optional<CellLearner>& cells = learning_.cells;
    if (learning_.surveyor && !(cells && cells->is_settled())) {
      index_together(*learning_.surveyor, learning_.header, job, search, update);
      if (const auto& refined = learning_.surveyor->findings().refined; refined && cells)
        cells->start_from(*refined);
    }
    if (!cells) return;
    learn_cells(job, update);
    update.release_frames = [this, plan = learning_.planner->release(cells->is_settled(), job.last),
                             snapshot = std::make_shared<const Snapshot>(for_crystals_only(
                                 update.snapshot))]() mutable { queue_blocks(std::move(plan), snapshot); };
  }

  void take_tasks(Tasks& tasks) override {
    blocks_.take_tasks(
        tasks, [this, so_far = run()](PlannedStills& block, Lane& /*lane*/) { return store(block, so_far); });
  }

  [[nodiscard]] bool is_idle() const override { return blocks_.is_idle(); }

  /// Solves the merge afresh whenever the number of crystals has grown by half, and in between only adds the
  /// new crystals. The total cost of solving is then a small multiple of the last solution's.
  MergeOutcome merge_live(std::span<const Intensities> group, ScaleFitter& fitter) override {
    constexpr std::int64_t stop_solving_at = 10000;  // crystals; the sample used for solving is full by then
    MergeOutcome outcome;
    outcome.attempt([&] {
      const std::vector<StillsRun> runs = all_as<StillsRun>(group);
      std::int64_t crystals = 0;
      for (const StillsRun& each : runs) crystals += each.stills.count;
      const bool has_grown_by_half = 2 * crystals >= 3 * live_.solved_at;
      if (!live_.merge || (has_grown_by_half && live_.solved_at < stop_solving_at)) {
        live_.merge.emplace(
            runs, merge_options(group.back()),
            why_only_sorted_.empty() ? StillsMerge::Effort::live : StillsMerge::Effort::sort_only, fitter);
        live_.solved_at = crystals;
        live_.taken.assign(runs.size(), 0);
      }
      for (int i = 0; i < std::ssize(runs); ++i)
        live_.merge->add(runs[i], i, std::exchange(live_.taken[i], runs[i].stills.count), fitter,
                         /*placements=*/nullptr);
      outcome.forms = live_.merge->forms();
      return live_.merge->merged();
    });
    return outcome;
  }

  [[nodiscard]] MergeOutcome merge_finally(std::span<const Intensities> group,
                                           ScaleFitter& fitter) const override {
    return merge_stills({group, merge_options(group.back()), fitter, setup_.make_store}, why_only_sorted_);
  }

 private:
  /// Only the model's task touches this.
  struct Learning {
    Experiment header;
    std::unique_ptr<SeriesIndexer> surveyor;  // null with no geometry
    std::optional<CellLearner> cells;
    std::optional<StillsPlanner> planner;
  };

  /// Only the live merge touches this.
  struct Live {
    std::optional<StillsMerge> merge;
    std::int64_t solved_at{};         // the number of crystals at the latest solution
    std::vector<std::int64_t> taken;  // how many crystals of each run have been added
  };

  StillsRun& run() { return std::get<StillsRun>(intensities_.data); }

  void learn_cells(ModelJob& job, ModelUpdate& update) {
    CellLearner& cells = *learning_.cells;
    for (FrameUpdate& each : job.frame_updates) {
      auto& frame = std::get<StillsUpdate>(each.kept);
      if (frame.strongest) cells.add_spots(std::move(frame.strongest->spots), frame.strongest->beam_centre);
      if (!frame.provisional) {
        for (const Still& still : frame.crystals.stills) cells.add_cell(still.a_matrix);
      }
      learning_.planner->keep(std::move(frame));
    }
    cells.refine(job.last);
    Snapshot& snapshot = update.snapshot;
    snapshot.provisional = !cells.is_settled();
    if (!cells.is_settled()) return;
    take_geometry(cells.refined(), snapshot);
    update.corrections = header_warnings(learning_.header, cells.refined());
    if (!snapshot.given_cell) snapshot.learnt_cells = cells_to_search(cells.cells(), snapshot.superlattice);
    snapshot.searches_rarely = false;
  }

  void queue_blocks(std::vector<PlannedStills> plan, const std::shared_ptr<const Snapshot>& snapshot) {
    if (!plan.empty()) run().geometry = *snapshot->geometry;
    for (PlannedStills& planned : plan) {
      if (!planned.to_redo) {
        blocks_.add_done(std::move(planned));
        continue;
      }
      blocks_.add([planned = std::move(planned), snapshot](Lane& lane) mutable {
        return analyse_still_again(std::move(planned), *snapshot, lane);
      });
    }
  }

  Completion store(PlannedStills& block, StillsRun so_far) try {
    if (!block.crystals.stills.empty()) {
      if (!so_far.stills.store) {
        so_far.stills.store = setup_.make_store();
        so_far.reflections.store = setup_.make_store();
      }
      for (Still& still : block.crystals.stills) still.first_reflection += so_far.reflections.count;
      so_far.stills.append(block.crystals.stills);
      so_far.reflections.append(block.crystals.reflections);
    }
    return [this, so_far, frames = block.frames, again = block.to_redo.has_value()] {
      blocks_.note_gathered();
      run().stills = so_far.stills;
      run().reflections = so_far.reflections;
      reduction_.frames_integrated += frames;
      reduction_.frames_redone += again ? 1 : 0;
    };
  } catch (const std::exception& error) {
    return note_loss(error, [this] { blocks_.note_gathered(); });
  }

  const std::string why_only_sorted_;
  Learning learning_;
  OrderedWork<PlannedStills> blocks_;
  Live live_;
};

}  // namespace

std::unique_ptr<Processor> make_stills_processor(ProcessorSetup setup) {
  return std::make_unique<StillsProcessor>(std::move(setup));
}

}  // namespace braggd
