// The search for lattice rows (Steller, Bolotovsky and Rossmann 1997), which each back end implements.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/interface.hpp"
#include "model/vector.hpp"

namespace braggd {

constexpr int direction_count = 16384;

/// The histogram lengths that are planned at start-up.
inline constexpr std::array histogram_lengths{256, 512, 1024, 2048, 4096, 8192, 16384};

struct HistogramLayout {
  int bins{};             // one of `histogram_lengths`
  float bins_per_unit{};  // bins in 1/angstrom; projection 0 falls in the middle
  int last_frequency{};   // the highest at which a peak is looked for
  Mat3 covariance;        // of the scattering vectors, which sets the lowest
};

struct DirectionPeak {
  float length{};  // angstrom: the lattice vector that the peak stands for
  float height{};  // the number of spots, if all lie on its planes; 0 if there is no peak
};

class DirectionSearch : public Interface {
 public:
  /// One peak for each of `search_directions()`. The span is valid until the next call.
  virtual std::span<const DirectionPeak> search(std::span<const Vec3> scattering_vectors,
                                                const HistogramLayout& layout) = 0;
};

}  // namespace braggd
