// A structure-of-arrays layout for lists of vectors.
#pragma once

#include <span>
#include <vector>

#include "support/vector.hpp"

namespace braggd {

/// Columns that are owned elsewhere, and may be in a GPU's memory.
struct ColumnsView {
  const float *x{}, *y{}, *z{};
  int size{};

  BRAGGD_INLINE Vec3 operator[](int i) const { return {x[i], y[i], z[i]}; }
};

/// A list of vectors stored by component, so that loops over it vectorise.
struct VectorColumns {
  std::vector<float> x, y, z;

  explicit VectorColumns(std::span<const Vec3> vectors)
      : x(vectors.size()), y(vectors.size()), z(vectors.size()) {
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      x[i] = vectors[i].x;
      y[i] = vectors[i].y;
      z[i] = vectors[i].z;
    }
  }

  [[nodiscard]] ColumnsView view() const { return {x.data(), y.data(), z.data(), size()}; }
  [[nodiscard]] int size() const { return static_cast<int>(x.size()); }
  Vec3 operator[](std::size_t i) const { return {x[i], y[i], z[i]}; }
};

}  // namespace braggd
