// Intensities over the mean of their resolution, which is how symmetry is judged.
#pragma once

#include <span>
#include <vector>

#include "model/results/observation.hpp"

namespace braggd {

struct Normalised {
  Miller index;
  int sweep{};
  float frame{};
  float inverse_d{};
  float value{}, variance{};
};

/// Each sweep by itself. Resolution shells that are mostly noise are left out.
std::vector<Normalised> normalise(std::span<const Observation> observations, const Mat3& a_matrix);

/// Evens out the slow changes of scale and B factor along each sweep, which takes no symmetry to do.
void level_out(std::vector<Normalised>& intensities);

}  // namespace braggd
