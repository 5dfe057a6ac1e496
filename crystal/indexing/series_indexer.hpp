// The interface for refining a series' geometry, and a rotation's lattices, from many frames together. A
// series is one acquisition: the frames between a detector's start and end messages, or one data set on disk.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "crystal/indexing/list_indexer.hpp"
#include "support/interface.hpp"

namespace braggd {

/// A sector is a few degrees of a sweep, with the geometry and the lattices that fit its own spots.
struct Sector {
  struct Crystal {
    Mat3 a_matrix;
    PixelPosition shift_px;  // what must be added to the positions of this crystal's spots
  };

  std::int64_t first_frame{}, end_frame{};  // the range of the frames that have spots
  Experiment experiment;
  std::vector<Crystal> crystals;  // the crystals seen in this sector, strongest first
};

/// What the frames so far say about the geometry and the crystals.
struct SeriesFindings {
  std::optional<RefinedExperiment> refined;
  std::vector<KnownCrystal> tracked;  // as last seen, strongest first
  std::vector<Lattice> lattices;      // the same crystals over the series so far
  bool settled{};                     // the result is certain enough to be sent to the beamline
  std::optional<Mat3> best_a_matrix;  // the strongest crystal's, from many sectors, with no symmetry imposed
};

class SeriesIndexer : public Interface {
 public:
  /// Takes the next frames, in order. With `last`, no more will come.
  virtual void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) = 0;

  [[nodiscard]] const SeriesFindings& findings() const { return findings_; }

  /// Returns the sectors that were finished since the last call, in order.
  std::vector<Sector> take_sectors() { return std::exchange(new_sectors_, {}); }

 protected:
  SeriesFindings findings_;
  std::vector<Sector> new_sectors_;
};

}  // namespace braggd
