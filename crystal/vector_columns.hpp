#pragma once

#include <span>
#include <vector>

#include "model/vector.hpp"

namespace braggd {

/// A list of vectors stored by component, so that loops over it vectorise.
struct VectorColumns {
  std::vector<float> x, y, z;

  explicit VectorColumns(std::span<const Vec3> vectors) {
    for (const Vec3 vector : vectors) {
      x.push_back(vector.x);
      y.push_back(vector.y);
      z.push_back(vector.z);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(x.size()); }
  Vec3 operator[](std::size_t i) const { return {x[i], y[i], z[i]}; }
};

}  // namespace braggd
