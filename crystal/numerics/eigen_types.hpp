// Conversions between braggd's vectors and matrices and Eigen's.
#pragma once

#include <Eigen/Core>

#include "support/vector.hpp"

namespace braggd {

inline Eigen::Vector3d to_eigen(Vec3 v) { return {v.x, v.y, v.z}; }

inline Eigen::Matrix3d to_eigen(const Mat3& m) {
  return Eigen::Matrix3d{{m.a.x, m.b.x, m.c.x}, {m.a.y, m.b.y, m.c.y}, {m.a.z, m.b.z, m.c.z}};
}

/// Reads nine numbers in column-major order.
inline Mat3 to_mat3(const double* values) {
  const auto column = [&](int first) {
    return Vec3{static_cast<float>(values[first]), static_cast<float>(values[first + 1]),
                static_cast<float>(values[first + 2])};
  };
  return {column(0), column(3), column(6)};
}

}  // namespace braggd
