// The heavy searches and fits of indexing, which each back end implements.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/results/mixture.hpp"
#include "support/interface.hpp"
#include "support/vector.hpp"

namespace braggd {

/// The number of directions searched. Over a hemisphere, they are about 1.1 degrees apart.
constexpr int direction_count = 16384;

/// The histogram lengths for which FFTs are prepared at start-up.
inline constexpr std::array histogram_lengths{256, 512, 1024, 2048, 4096, 8192, 16384};

/// How the projections of the scattering vectors on a direction are binned for the FFT.
struct HistogramLayout {
  int bins{};             // one of `histogram_lengths`
  float bins_per_unit{};  // bins per 1/angstrom; a projection of 0 falls in the middle
  int last_frequency{};   // the highest frequency at which a peak is sought; under half of `bins`
  Mat3 covariance;        // of the scattering vectors; it sets each direction's lowest frequency
};

struct DirectionPeak {
  float length{};  // angstrom: of the direct lattice vector that the peak implies
  float height{};  // equals the number of spots if all lie on that vector's planes; 0 if there is no peak
};

/// Each basis that a search offers costs at least one refinement.
constexpr int most_bases = 4;

/// Candidate unit cells, as real-space axes in angstrom. The likeliest is first.
struct Bases {
  std::array<Mat3, most_bases> axes;
  int count{};

  [[nodiscard]] std::span<const Mat3> found() const { return std::span(axes).first(count); }
};

/// A rotation of a cell about its a axis, and how well the spots then fit.
struct Twist {
  float angle_rad{};
  int score{};
};

/// The rotation angles that are tried: `count` multiples of `step_rad`, starting from 0.
struct TwistSteps {
  int count{};
  float step_rad{};
};

/// The searches with a known cell take at most this many scattering vectors, which bounds their cost.
constexpr int most_oriented_spots = 200;

/// Each returned span is valid until the next call.
class LatticeSearch : public Interface {
 public:
  /// With no cell: one peak for each of `search_directions()`.
  virtual std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                                    const HistogramLayout& layout) = 0;

  /// With no cell: finds the peaks of the first `searched` vectors, refines them against all the vectors, and
  /// chooses bases among them. The vectors must be sorted by length.
  virtual Bases find_bases(std::span<const Vec3> scattering_vectors, int searched,
                           const HistogramLayout& layout) = 0;

  /// With a cell: how well an axis of this length in angstrom fits along each of `search_directions()`.
  virtual std::span<const int> score_directions(std::span<const Vec3> scattering_vectors, float length) = 0;

  /// With a cell: for each trial orientation in `axes`, the best rotation about its a axis.
  virtual std::span<const Twist> find_twists(std::span<const Vec3> scattering_vectors,
                                             std::span<const Mat3> axes, TwistSteps steps) = 0;

  /// Refines a lattice. There must be at least one spot.
  virtual MixtureFit fit_mixture(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) = 0;
};

}  // namespace braggd
