// Corrected, unmerged intensities: what scaling and merging start from, whoever integrated them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "model/experiment/geometry.hpp"
#include "model/experiment/lattice.hpp"
#include "support/store.hpp"

namespace braggd {

/// A run of frames of one crystal, indexed one way.
struct Sweep {
  Mat3 a_matrix;  // primitive a*, b*, c* at rotation angle 0
  Geometry geometry;
  Goniometer goniometer;
  std::int64_t first_frame{}, frames{};
  float mosaicity_rad{};
  bool oriented = true;  // false if only the cell is known, and so no ray's direction

  /// Which of its frames, counted from its first, is nearest to a frame position.
  [[nodiscard]] std::int64_t place_of(float frame) const {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::floor(frame)) - first_frame, 0,
                                    frames - 1);
  }
};

struct Observation {
  Miller index;
  int sweep{};
  float frame{};  // its centre; 3.5 is the middle of frame 3
  float intensity{}, sigma{};
  PixelPosition centre;
  float recorded = 1;    // the share that was measured; the intensity is the whole reflection's
  float correction = 1;  // what its counts were multiplied by
  float scale = 1;       // what scaling multiplied it by
  float one_count{};     // the intensity that a count stands for; 0 if its sigma is not from counting alone
};

/// One series, or one file.
struct Dataset {
  std::vector<Sweep> sweeps;
  Stored<Observation> observations;
};

}  // namespace braggd
