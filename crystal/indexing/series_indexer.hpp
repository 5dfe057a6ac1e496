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
    int number{};            // the same in every sector that shows this crystal
  };

  std::int64_t first_frame{}, end_frame{};  // the range of the frames that have spots
  Experiment experiment;
  std::vector<Crystal> crystals;  // those seen in this sector, in a steady order: the strongest at first
};

/// What the frames so far say about the geometry and the crystals.
struct SeriesFindings {
  std::optional<RefinedExperiment> refined;
  std::vector<KnownCrystal> tracked;  // as last seen, strongest first
  std::vector<Lattice> lattices;      // the same crystals over the series so far
  bool settled{};                     // the result is certain enough to be sent to the beamline
  /// The strongest crystal's, with its mean cell over the whole sweep, and with no symmetry imposed.
  std::optional<Mat3> best_a_matrix;
  std::vector<Mat3> further_a_matrices;  // likewise for the other crystals
};

/// What the images show, and their spots do not.
struct ImageClues {
  std::optional<CountMap> background;  // of the first frames, while no geometry has been found
  int background_frames{};
  std::optional<Superlattice> superlattice;
  bool cell_may_grow{};  // the test for a superlattice is still going on
};

class SeriesIndexer : public Interface {
 public:
  /// Takes the next frames, in order. With `last`, no more will come.
  virtual void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) = 0;

  /// The caller brings these up to date before it calls `learn`.
  ImageClues& clues() { return clues_; }

  [[nodiscard]] const SeriesFindings& findings() const { return findings_; }

  /// Returns the sectors that were finished since the last call, in order.
  std::vector<Sector> take_sectors() { return std::exchange(new_sectors_, {}); }

 protected:
  [[nodiscard]] const CountMap* background() const {
    return clues_.background ? &*clues_.background : nullptr;
  }

  ImageClues clues_;
  SeriesFindings findings_;
  std::vector<Sector> new_sectors_;
};

}  // namespace braggd
