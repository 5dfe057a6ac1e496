// What every series learns from its frames: its mask, its ice, its overloads, and whether it indexes. Its
// processor learns the geometry and the lattices.
#pragma once

#include "crystal/spots/hot_pixels.hpp"
#include "crystal/spots/shadows.hpp"
#include "pipeline/learning/fraction_watch.hpp"
#include "pipeline/learning/indexing_watch.hpp"
#include "pipeline/modes/processor.hpp"

namespace braggd {

/// Only the model's task uses this class. Jobs come in order and one at a time, but on any lane's thread.
class SeriesModel {
 public:
  /// The processor must outlive the model.
  SeriesModel(const SeriesInfo& series, Processor& processor)
      : settings_(series.settings), processor_(processor), watch_(series), fractions_(series.mode) {}

  ModelUpdate advance(ModelJob job, LatticeSearch& search);
  /// Frees the cached frames. Later calls to `advance` return the snapshot unchanged.
  void abandon();

 private:
  void learn_mask(const ModelJob& job, ModelUpdate& update);
  void watch_profiles(const ModelJob& job);
  void learn_ice(const ModelJob& job, ModelUpdate& update);
  void watch_indexing(const ModelJob& job, ModelUpdate& update);
  void count_lattices(const ModelJob& job, ModelUpdate& update);
  void count_overloads(const ModelJob& job, ModelUpdate& update);

  Settings settings_;
  Processor& processor_;
  IndexingWatch watch_;
  FractionWatch fractions_;
  OverloadCounts overloads_;
  HotPixelFinder hot_pixels_;
  ShadowFinder shadows_;
  bool knows_shadows_{};
  RadialBackground profiles_;  // summed over the latest `profiled_frames_`
  int profiled_frames_{};
  IceRings smooth_ice_;  // the rings that the background shows
  std::int64_t frames_analysed_{}, frames_with_ice_{}, frames_indexed_{}, frames_with_more_lattices_{};
  bool abandoned_{};
};

}  // namespace braggd
