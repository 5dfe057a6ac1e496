// A still's crystal as a file lists it: on any axes, which may be centred.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/results/reflection.hpp"

namespace braggd {

struct ListedCrystal {
  std::int64_t frame{};
  float wavelength{};  // angstrom
  Mat3 a_matrix;
  Spread spread;
  std::vector<Reflection> reflections;  // without their Ewald offsets
};

using CrystalSink = std::function<void(ListedCrystal)>;

}  // namespace braggd
