// What gathers a series' intensities, and knows how they are merged: there is one for sweeps and one for
// stills.
#pragma once

#include "model/merge_options.hpp"
#include "pipeline/series/series_context.hpp"
#include "pipeline/series/series_model.hpp"
#include "pipeline/task.hpp"

namespace braggd {

struct MergeOutcome {
  SeriesReduced reduced;
  std::vector<CrystalForm> forms;
  std::string why_not_merged;
  bool failed{};  // and not for want of data
  bool only_noise{};

  /// Takes what `merge` returns, or why it threw.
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

/// A space group that came with a wrong cell is no better than the cell.
inline MergeOptions options_for(const Collected& own, MergeOptions options) {
  if (own.cell_was_wrong) {
    options.cell.reset();
    options.space_group.reset();
  }
  return options;
}

/// It takes the series' blocks in order, whichever lanes worked on them.
class Collector : public Interface {
 public:
  /// These are called under the pipeline's lock.
  virtual void take(ModelUpdate& update) = 0;
  virtual void take_tasks(Tasks& tasks) = 0;
  [[nodiscard]] virtual bool is_idle() const = 0;
  [[nodiscard]] const Collected& collected() const { return collected_; }
  /// Without a merge. It says why there can be none, if intensities could not be stored.
  [[nodiscard]] const Reduction& reduction() const { return reduction_; }

  /// These two are not. The series' own is the last of `group`. One live merge runs at a time.
  virtual MergeOutcome merge_live(std::span<const Collected> group, ScaleFitter& fitter) = 0;
  [[nodiscard]] virtual MergeOutcome merge_finally(std::span<const Collected> group,
                                                   ScaleFitter& fitter) const = 0;

 protected:
  Completion note_loss(const std::exception& error, const Completion& then) {
    return [this, then, why = std::string(error.what())] {
      reduction_.why_not_merged = "some reflections were lost (" + why + ")";
      then();
    };
  }

  Collected collected_;
  Reduction reduction_;
};

/// The context must outlive them.
std::unique_ptr<Collector> make_sweep_collector(const std::shared_ptr<const SeriesInfo>& info,
                                                const SeriesContext& context);
std::unique_ptr<Collector> make_stills_collector(const SeriesInfo& info, const SeriesContext& context);

}  // namespace braggd
