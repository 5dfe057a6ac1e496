// Settles a serial run's cell, and refines its geometry against many crystals together.
#pragma once

#include "crystal/indexing/list_indexer.hpp"
#include "crystal/serial/forms.hpp"

namespace braggd {

class CellLearner {
 public:
  explicit CellLearner(const Experiment& header) : refined_{header} {}

  /// Takes a better start than the header, unless it has settled.
  void start_from(const RefinedExperiment& surveyed);
  /// A frame's strongest crystal, with the beam centre that it was indexed with.
  void add_spots(CrystalSpots crystal, PixelPosition beam);
  /// Of a crystal that was indexed with the settled geometry.
  void add_cell(const Mat3& a_matrix) { clusters_.add(a_matrix); }
  /// With `last`, fewer crystals are enough.
  void refine(bool last);

  [[nodiscard]] bool is_settled() const { return refined_against_ > 0; }
  [[nodiscard]] bool wants_spots() const { return refined_against_ < most_crystals; }
  [[nodiscard]] const RefinedExperiment& refined() const { return refined_; }
  /// Commonest first.
  [[nodiscard]] std::vector<KnownCrystal> cells() const;

 private:
  static constexpr std::size_t most_crystals = 128;

  RefinedExperiment refined_;
  std::vector<std::pair<CrystalSpots, PixelPosition>> samples_;
  std::size_t refined_against_{};
  CellClusters clusters_;
};

}  // namespace braggd
