// All that differs between a rotation and stills: how their geometry is learnt, how their frames are
// integrated, and how their intensities are merged. A series' model is what has been learnt from its frames,
// and each of its steps takes in the next run of frames. A group is the series that are merged together.
#pragma once

#include "model/experiment/reference.hpp"
#include "model/results/merge_options.hpp"
#include "pipeline/modes/final_merge.hpp"
#include "pipeline/modes/model_step.hpp"
#include "support/errors.hpp"

namespace braggd {

struct ReductionOptions {
  std::int64_t cache_bytes = std::int64_t{4096} << 20;  // the size of one series' frame cache
  bool live = true;                                     // merge while frames arrive, and not only at the end
  MakeStore make_store = make_memory_store;
  bool stills = true;  // if false, each still is indexed by itself, and none is kept
  /// Reads a reference that a series' own settings name. Throws InputError.
  std::function<Reference(const std::string& path)> read_reference =
      [](const std::string& path) -> Reference {
    throw InputError(path + ": a series may name no file here");
  };
  std::shared_ptr<GroupArchive> archive;            // null if groups are kept only in memory
  Seconds group_lifetime = std::chrono::hours(24);  // a group ends after this long without a series
};

/// A file that is processed again replaces its earlier self in a group, so files go by their paths. A
/// stream's series may all name one file.
inline std::string member_name(const SeriesInfo& series) {
  const auto& files = series.settings.image_files;
  if (!files || files->empty()) return series.id;
  const std::string path = series.settings.image_file.value_or(files->front().path);
  return series.first_frame == 0 ? path : path + " from frame " + std::to_string(series.first_frame);
}

struct ProcessorSetup {
  std::shared_ptr<const SeriesInfo> series;
  MergeOptions merge_options;
  MakeStore make_store;
  std::function<void(SeriesEvent)> emit;
  std::function<void(Advice)> say_once;
};

class Processor : public Interface {
 public:
  explicit Processor(ProcessorSetup setup)
      : setup_(std::move(setup)), intensities_{{setup_.series->id, member_name(*setup_.series)}} {}

  // These are called under the pipeline's lock.

  /// Called once, before the model's first step. Without a cache, no frame is kept for a second analysis.
  virtual void start(const Snapshot& initial, std::optional<std::int64_t> cache_bytes) = 0;
  /// Adds the integration tasks that are ready to run.
  virtual void take_tasks(Tasks& tasks) = 0;
  [[nodiscard]] virtual bool is_idle() const = 0;
  /// Whether the model must wait, since the work that follows its steps is holding too many frames.
  [[nodiscard]] virtual bool is_behind() const { return false; }
  [[nodiscard]] const Intensities& intensities() const { return intensities_; }
  /// The counts of integrated frames, without any merge. `why_not_merged` is set if intensities could not be
  /// stored.
  [[nodiscard]] const Reduction& reduction() const { return reduction_; }
  void drop_given_cell() { intensities_.cell_was_wrong = true; }

  // These are called by the model's task, of which one runs at a time, without the lock.

  [[nodiscard]] virtual bool integrates() const = 0;
  virtual void learn(ModelJob& job, LatticeSearch& search, ModelUpdate& update) = 0;
  /// Called after `learn` has thrown.
  virtual void abandon() = 0;

  // These are called on a merging thread, without the lock. The series' own intensities are the last of
  // `group`.

  /// In angstrom, at the detector's edge; 0 if it is not known.
  [[nodiscard]] double edge_resolution() const { return setup_.merge_options.targets.edge_resolution; }
  /// One live merge runs at a time.
  virtual MergeOutcome merge_live(std::span<const Intensities> group, ScaleFitter& fitter) = 0;
  [[nodiscard]] virtual MergeOutcome merge_finally(std::span<const Intensities> group,
                                                   ScaleFitter& fitter) const = 0;

 protected:
  /// If the given cell was wrong, the space group that was given with it is dropped too.
  [[nodiscard]] MergeOptions merge_options(const Intensities& own) const {
    MergeOptions options = setup_.merge_options;
    if (own.cell_was_wrong) {
      options.cell.reset();
      options.space_group.reset();
    }
    if (own.symmetry_from != nullptr) {
      options.cell = own.symmetry_from->cell;
      options.space_group = own.symmetry_from->space_group;
    }
    return options;
  }

  /// Returns a completion that records the loss of intensities, and then runs `then`.
  Completion note_loss(const std::exception& error, const Completion& then) {
    return [this, then, why = std::string(error.what())] {
      reduction_.why_not_merged = "some reflections were lost (" + why + ")";
      then();
    };
  }

  const ProcessorSetup setup_;
  Intensities intensities_;
  Reduction reduction_;
};

std::unique_ptr<Processor> make_rotation_processor(ProcessorSetup setup);
std::unique_ptr<Processor> make_stills_processor(ProcessorSetup setup);

}  // namespace braggd
