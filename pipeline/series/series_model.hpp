// What a series learns from its frames: its mask, its ice, its geometry and its lattices, and what to warn
// of.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "crystal/serial/cell_learner.hpp"
#include "crystal/series/series_indexer.hpp"
#include "crystal/series/spindle_gauge.hpp"
#include "crystal/spots/hot_pixels.hpp"
#include "crystal/spots/shadows.hpp"
#include "model/series.hpp"
#include "pipeline/analysis.hpp"
#include "pipeline/reduction/stills_planner.hpp"
#include "pipeline/reduction/sweep_planner.hpp"
#include "pipeline/series/indexing_watch.hpp"

namespace braggd {

/// The frames from one checkpoint to the next.
struct ModelJob {
  std::shared_ptr<const Snapshot> snapshot;  // at the first of the two
  std::vector<Lesson> lessons;               // in frame order
  bool last{};                               // the series ends with these
};

struct ModelUpdate {
  Snapshot snapshot;
  std::vector<Advice> advice;  // all that now holds, whether or not it has been said
  std::vector<Lattice> lattices;
  std::optional<SweepPlan> sweep_plan;
  std::vector<PlannedStills> stills_plan;
  std::optional<std::vector<Advice>> corrections;  // to the header, as far as the geometry is now known
  bool cell_was_wrong{};                           // the given cell was a hint, and has been dropped
};

/// Jobs come in order and one at a time, but on any lane's thread.
class SeriesModel {
 public:
  /// With no cache, a rotation is not integrated.
  SeriesModel(const Snapshot& initial, const SeriesInfo& info, std::optional<std::int64_t> cache_bytes);

  ModelUpdate advance(ModelJob job, LatticeSearch& search);
  /// Lets its frames go. From now on it learns nothing.
  void abandon();

 private:
  void learn_mask(const ModelJob& job, ModelUpdate& update);
  [[nodiscard]] bool is_icy() const;
  void learn_ice(const ModelJob& job, ModelUpdate& update);
  void learn_crystal(ModelJob& job, LatticeSearch& search, ModelUpdate& update);
  void count_lattices(const ModelJob& job, ModelUpdate& update);
  void plan_sweep(ModelJob& job, ModelUpdate& update);
  void learn_from_stills(ModelJob& job, ModelUpdate& update);

  void watch_indexing(const ModelJob& job, ModelUpdate& update);
  void gauge_spindle(const ModelJob& job, ModelUpdate& update);
  void count_overloads(const ModelJob& job, ModelUpdate& update);

  Settings settings_;
  IndexingWatch watch_;
  std::optional<SpindleGauge> gauge_;  // for a rotation
  OverloadCounts overloads_;
  std::optional<Experiment> header_;
  std::unique_ptr<SeriesIndexer> indexer_;
  std::optional<SweepPlanner> planner_;
  std::optional<CellLearner> cell_learner_;  // these two are for stills
  std::optional<StillsPlanner> stills_planner_;
  HotPixelFinder hot_pixels_;
  ShadowFinder shadows_;
  std::int64_t frames_analysed_{}, frames_with_ice_{}, frames_indexed_{}, frames_with_more_lattices_{};
  bool abandoned_{};
};

}  // namespace braggd
