// Normalises intensities by the mean of their resolution shell, for the tests of symmetry.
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
  float value{}, variance{};  // of I / <I>, with no correction for epsilon
  float expected = 1;         // the mean `value` for this direction and parity class; see `set_expected`
};

/// Normalises each sweep separately. Resolution shells that are mostly noise are left out. The result is
/// sorted by sweep and then by resolution. If `a_matrix` has the lattice's symmetry exactly, reflections that
/// the lattice relates are divided by the same mean.
std::vector<Normalised> normalise(std::span<const Observation> observations, const Mat3& a_matrix);

/// Removes slow changes of scale and B factor along each sweep. Unlike scaling, this needs no known symmetry.
void level_out(std::vector<Normalised>& intensities);

}  // namespace braggd
