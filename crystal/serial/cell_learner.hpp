// Settles a serial run's cell, and refines its geometry against many crystals together. After the first
// crystals it goes on with small batches, and keeps only a fading summary of the earlier ones. Its memory and
// its time for each frame are therefore bounded, and it follows a beam or a jet that wanders.
#pragma once

#include "crystal/indexing/list_indexer.hpp"
#include "crystal/indexing/panel_fit.hpp"
#include "crystal/serial/forms.hpp"

namespace braggd {

class CellLearner {
 public:
  explicit CellLearner(const Experiment& header) : refined_{header} {}

  /// Starts from the geometry that the stills surveyor found from the first few stills, instead of the
  /// header's. Ignored once the geometry has settled.
  void start_from(const RefinedExperiment& surveyed);
  /// Takes the spots of a frame's strongest crystal, and the beam centre that they were indexed with.
  void add_spots(CrystalSpots crystal, PixelPosition beam);
  /// Takes the cell of a crystal that was indexed with the settled geometry.
  void add_cell(const Mat3& a_matrix) { clusters_.add(a_matrix); }
  /// Refines the geometry if enough crystals have come. At the end of the series (`last`), fewer are enough.
  void refine(bool last);

  /// Whether the geometry has been refined at least once.
  [[nodiscard]] bool is_settled() const { return refined_against_ > 0; }
  [[nodiscard]] const RefinedExperiment& refined() const { return refined_; }
  /// The cells to index with, commonest first.
  [[nodiscard]] std::vector<KnownCrystal> cells() const;

 private:
  /// The second refinement waits for this many crystals, and is the last that takes every crystal so far.
  static constexpr std::size_t first_crystals = 128;

  [[nodiscard]] bool has_first_crystals() const { return refined_against_ >= first_crystals; }

  RefinedExperiment refined_;
  PanelFit panels_;
  std::vector<std::pair<CrystalSpots, PixelPosition>> samples_;
  std::size_t refined_against_{};  // the number of crystals so far
  std::size_t added_{};            // the samples taken since the latest call of `refine`
  CellClusters clusters_;
};

}  // namespace braggd
