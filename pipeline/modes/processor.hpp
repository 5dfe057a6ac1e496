// All that differs between a rotation and stills: how their geometry is learnt, how their frames are
// integrated, and how their intensities are merged. A series' model is what has been learnt from its frames,
// and each of its steps takes in the next run of frames. A group is the series that are merged together.
#pragma once

#include "model/experiment/reference.hpp"
#include "model/results/merge_options.hpp"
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
};

/// A series' intensities so far. A copy is cheap, and does not change as the series goes on.
struct Intensities {
  std::string series;  // the series' id
  std::variant<Dataset, StillsRun> data;
  std::shared_ptr<const PixelMask> mask;  // for a rotation, to predict the coverage of later frames
  bool cell_was_wrong{};                  // the given cell was a hint, and the series went on without it
  const Reference* symmetry_from{};       // if set, the merge takes this reference's cell and space group

  /// Empty if the series is of the other kind.
  template <class Data>
  [[nodiscard]] Data as() const {
    return std::holds_alternative<Data>(data) ? std::get<Data>(data) : Data{};
  }
  [[nodiscard]] std::int64_t count() const {
    const auto* dataset = std::get_if<Dataset>(&data);
    return dataset != nullptr ? dataset->observations.count : std::get<StillsRun>(data).reflections.count;
  }
};

template <class Data>
std::vector<Data> all_as(std::span<const Intensities> group) {
  std::vector<Data> all(group.size());
  std::ranges::transform(group, all.begin(), &Intensities::as<Data>);
  return all;
}

struct MergeOutcome {
  SeriesReduced reduced;
  std::vector<CrystalForm> forms;  // of stills: the sets of crystals whose cells agree
  std::string why_not_merged;
  bool failed{};      // because of an error, and not for want of data
  bool only_noise{};  // the intensities were too weak to merge

  /// Stores the result of `merge()`, or the reason why it threw.
  template <class Merge>
  void attempt(Merge merge) try {
    reduced.merged = std::make_shared<const MergedData>(merge());
  } catch (const NotMerged& error) {
    why_not_merged = error.what();
    only_noise = dynamic_cast<const NoSignal*>(&error) != nullptr;
  } catch (const std::exception& error) {
    why_not_merged = std::string("merging failed (") + error.what() + ")";
    failed = true;
  }
};

struct ProcessorSetup {
  std::shared_ptr<const SeriesInfo> series;
  MergeOptions merge_options;
  MakeStore make_store;
  std::function<void(SeriesEvent)> emit;
};

class Processor : public Interface {
 public:
  explicit Processor(ProcessorSetup setup) : setup_(std::move(setup)), intensities_{setup_.series->id} {}

  // These are called under the pipeline's lock.

  /// Called once, before the model's first step. Without a cache, no frame is kept for a second analysis.
  virtual void start(const Snapshot& initial, std::optional<std::int64_t> cache_bytes) = 0;
  /// Adds the integration tasks that are ready to run.
  virtual void take_tasks(Tasks& tasks) = 0;
  [[nodiscard]] virtual bool is_idle() const = 0;
  [[nodiscard]] const Intensities& intensities() const { return intensities_; }
  /// The counts of integrated frames, without any merge. `why_not_merged` is set if intensities could not be
  /// stored.
  [[nodiscard]] const Reduction& reduction() const { return reduction_; }
  void drop_given_cell() { intensities_.cell_was_wrong = true; }

  // These are called by the model's task, of which one runs at a time, without the lock.

  [[nodiscard]] virtual bool integrates() const = 0;
  virtual void learn(ModelJob& job, LatticeSearch& search, ModelUpdate& update) = 0;
  /// Frees the cached frames, after `learn` has thrown.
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
