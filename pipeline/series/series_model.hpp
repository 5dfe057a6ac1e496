// What a series learns from its frames: its mask, its ice, its geometry and its lattices, and what to warn
// of.
#pragma once

#include <array>
#include <memory>
#include <set>
#include <vector>

#include "crystal/serial/cell_learner.hpp"
#include "crystal/series/series_indexer.hpp"
#include "crystal/spots/hot_pixels.hpp"
#include "crystal/spots/shadows.hpp"
#include "model/series.hpp"
#include "pipeline/analysis.hpp"
#include "pipeline/reduction/stills_planner.hpp"
#include "pipeline/reduction/sweep_planner.hpp"

namespace braggd {

/// The frames from one checkpoint to the next.
struct ModelJob {
  std::shared_ptr<const Snapshot> snapshot;  // at the first of the two
  std::vector<Lesson> lessons;               // in frame order
  bool last{};                               // the series ends with these
};

struct ModelUpdate {
  Snapshot snapshot;
  std::vector<Advice> advice;
  std::vector<Lattice> lattices;
  std::optional<SweepPlan> sweep_plan;
  std::vector<PlannedStills> stills_plan;
};

/// Jobs come in order and one at a time, but on any lane's thread.
class SeriesModel {
 public:
  SeriesModel(const Snapshot& initial, const SeriesInfo& info, std::int64_t cache_bytes);

  ModelUpdate advance(ModelJob job, LatticeSearch& search);

 private:
  void learn_mask(const ModelJob& job, ModelUpdate& update);
  [[nodiscard]] bool is_icy() const;
  void learn_ice(const ModelJob& job, ModelUpdate& update);
  void learn_crystal(ModelJob& job, LatticeSearch& search, ModelUpdate& update);
  void count_lattices(const ModelJob& job, ModelUpdate& update);
  void plan_sweep(ModelJob& job, ModelUpdate& update);
  void learn_from_stills(ModelJob& job, ModelUpdate& update);

  void warn_of_header(const RefinedExperiment& refined, ModelUpdate& update);
  void count_overloads(const ModelJob& job, ModelUpdate& update);
  void warn_once(ModelUpdate& update, Advice advice);

  Settings settings_;
  OverloadCounts overloads_;
  std::optional<Experiment> header_;
  std::unique_ptr<SeriesIndexer> indexer_;
  std::optional<SweepPlanner> planner_;
  std::optional<CellLearner> cell_learner_;  // these two are for stills
  std::optional<StillsPlanner> stills_planner_;
  HotPixelFinder hot_pixels_;
  ShadowFinder shadows_;
  std::int64_t frames_analysed_{}, frames_with_ice_{}, frames_indexed_{}, frames_with_more_lattices_{};
  std::set<std::string> warned_of_;
};

}  // namespace braggd
