// Learning a series' geometry, and a rotation's lattices, from many frames together.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "crystal/indexing/list_indexer.hpp"
#include "support/interface.hpp"

namespace braggd {

/// A few degrees of a sweep, with the model that fits their own spots.
struct Sector {
  struct Crystal {
    Mat3 a_matrix;
    PixelPosition shift_px;  // what must be added to its spots' positions
  };

  std::int64_t first_frame{}, end_frame{};  // of those with spots
  Experiment experiment;
  std::vector<Crystal> crystals;  // those that were seen, strongest first
};

struct Findings {
  std::optional<RefinedExperiment> refined;
  std::vector<KnownCrystal> tracked;  // as last seen, strongest first
  std::vector<Lattice> lattices;      // the same crystals over the series so far
  bool settled{};                     // sure enough to tell the beamline
  std::optional<Mat3> best_a_matrix;  // the strongest crystal's, from many sectors, with no symmetry imposed
};

class SeriesIndexer : public Interface {
 public:
  /// Takes the next frames, in order. With `last`, no more will come.
  virtual void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) = 0;

  [[nodiscard]] const Findings& findings() const { return findings_; }

  /// Those finished since the last call, in order.
  std::vector<Sector> take_sectors() { return std::exchange(new_sectors_, {}); }

 protected:
  Findings findings_;
  std::vector<Sector> new_sectors_;
};

}  // namespace braggd
