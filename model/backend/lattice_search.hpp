// The heavy searches of indexing, which each back end implements.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "support/interface.hpp"
#include "support/vector.hpp"

namespace braggd {

constexpr int direction_count = 16384;

/// The histogram lengths that are planned at start-up.
inline constexpr std::array histogram_lengths{256, 512, 1024, 2048, 4096, 8192, 16384};

struct HistogramLayout {
  int bins{};             // one of `histogram_lengths`
  float bins_per_unit{};  // bins in 1/angstrom; projection 0 falls in the middle
  int last_frequency{};   // the highest at which a peak is looked for; under half of `bins`
  Mat3 covariance;        // of the scattering vectors, which sets the lowest
};

struct DirectionPeak {
  float length{};  // angstrom: the lattice vector that the peak stands for
  float height{};  // the number of spots, if all lie on its planes; 0 if there is no peak
};

/// A turn of a cell about its a axis, and how well the spots then fit.
struct Twist {
  float angle_rad{};
  int score{};
};

/// The turns that are tried, from 0.
struct TwistSteps {
  int count{};
  float step_rad{};
};

/// The searches with a cell take no more scattering vectors than this.
constexpr int most_oriented_spots = 512;

/// Each span that comes back is valid until the next call.
class LatticeSearch : public Interface {
 public:
  /// With no cell: one peak for each of `search_directions()`.
  virtual std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                                    const HistogramLayout& layout) = 0;

  /// With a cell: how well an axis of this length in angstrom fits along each of `search_directions()`.
  virtual std::span<const int> score_directions(std::span<const Vec3> scattering_vectors, float length) = 0;

  /// With a cell: the best turn of each set of direct axes.
  virtual std::span<const Twist> find_twists(std::span<const Vec3> scattering_vectors,
                                             std::span<const Mat3> axes, TwistSteps steps) = 0;
};

}  // namespace braggd
