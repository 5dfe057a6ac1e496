// Notices when a series' hits do not index, or do not have the given cell. A failed search costs many times
// as much as a successful one, so the searches of such a series are then limited.
#pragma once

#include "crystal/serial/forms.hpp"
#include "model/results/series.hpp"
#include "pipeline/frames/analysis.hpp"
#include "pipeline/modes/model_step.hpp"

namespace braggd {

class IndexingWatch {
 public:
  explicit IndexingWatch(const SeriesInfo& series)
      : mode_(series.mode), cell_is_hint_(series.settings.cell_is_hint.value_or(false)) {}

  void add(const FrameUpdate& frame_update);

  /// These two change how later frames are searched, and add any warnings to the update. With `last`, a
  /// single hit is enough to show that the given cell is wrong.
  void judge_cell(ModelUpdate& update, bool last);
  /// Call it once the geometry has been sought, because frames that failed may index in a better one.
  void judge_failures(ModelUpdate& update, bool last) const;

  /// Whether the given cell has been dropped.
  [[nodiscard]] bool cell_was_wrong() const { return cell_was_wrong_; }

 private:
  [[nodiscard]] std::optional<KnownCrystal> other_cell(bool last) const;

  Mode mode_;
  bool cell_is_hint_;
  std::int64_t hits_{}, indexed_{};  // among the frames that were searched
  std::int64_t strong_failures_{};   // hits with many spots, and no lattice of any cell
  CellClusters other_cells_;
  bool cell_was_wrong_{};
};

}  // namespace braggd
