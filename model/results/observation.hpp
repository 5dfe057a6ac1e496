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

/// A sweep is a continuous run of rotation frames of one crystal, indexed consistently.
struct Sweep {
  Mat3 a_matrix;  // primitive a*, b*, c* at rotation angle 0
  Geometry geometry;
  Goniometer goniometer;
  std::int64_t first_frame{}, frames{};
  float mosaicity_rad{};
  bool oriented = true;       // false if only the cell is known, so that ray directions cannot be calculated
  bool is_further_lattice{};  // it shares its frames with an earlier sweep, whose lattice is stronger

  [[nodiscard]] bool shares_frames_with(const Sweep& other) const {
    return other.first_frame < first_frame + frames && first_frame < other.first_frame + other.frames;
  }

  /// The sweep's frame that is nearest to a frame position, counted from the sweep's first frame.
  [[nodiscard]] std::int64_t place_of(float frame) const {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::floor(frame)) - first_frame, 0,
                                    frames - 1);
  }
};

struct Observation {
  Miller index;
  int sweep{};
  float frame{};  // the reflection's centre; 3.5 is the middle of frame 3
  float intensity{}, sigma{};
  PixelPosition centre;
  float recorded = 1;    // the fraction measured; `intensity` is already scaled up to the whole reflection
  float correction = 1;  // the Lorentz, polarisation and efficiency factor that was applied
  float scale = 1;       // the factor that scaling applied
  float intensity_per_count{};  // the intensity that one count gives; 0 if `sigma` is not from counting alone
};

/// The line in an unmerged MTZ file's history that stands for `Dataset::has_wrong_rotation`.
constexpr const char* wrong_rotation_remark = "braggd: the crystal did not turn as its header says";

/// The observations of one series, or of one file.
struct Dataset {
  std::vector<Sweep> sweeps;
  Stored<Observation> observations;
  bool is_left_out{};         // of the merge; it still takes its batch numbers
  bool has_wrong_rotation{};  // the crystal was seen to turn otherwise than its header says
};

}  // namespace braggd
