// Single-precision vectors that kernels can take as arguments. Anything larger is Eigen's job.
#pragma once

#include <cmath>
#include <numbers>

#include "support/portable.hpp"

namespace braggd {

constexpr double radians(double degrees) { return degrees * std::numbers::pi / 180; }
constexpr double degrees(double radians) { return radians * 180 / std::numbers::pi; }

template <class T>
BRAGGD_HD constexpr T square(T value) {
  return value * value;
}

template <class T>
BRAGGD_HD constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

struct Vec3 {
  float x{}, y{}, z{};
  bool operator==(const Vec3&) const = default;
};

BRAGGD_INLINE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BRAGGD_INLINE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
BRAGGD_INLINE Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
BRAGGD_INLINE Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
BRAGGD_INLINE Vec3 operator/(Vec3 a, float s) { return a * (1 / s); }
BRAGGD_INLINE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BRAGGD_INLINE float norm(Vec3 a) { return std::sqrt(dot(a, a)); }
BRAGGD_INLINE Vec3 unit(Vec3 a) { return a / norm(a); }
BRAGGD_INLINE Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// A 3 x 3 matrix by its columns, which for a lattice are its three axes.
struct Mat3 {
  Vec3 a, b, c;
  bool operator==(const Mat3&) const = default;
};

BRAGGD_INLINE Vec3 operator*(const Mat3& m, Vec3 v) { return m.a * v.x + m.b * v.y + m.c * v.z; }
BRAGGD_HD inline Mat3 operator*(const Mat3& m, const Mat3& n) { return {m * n.a, m * n.b, m * n.c}; }
BRAGGD_INLINE Mat3 operator*(const Mat3& m, float s) { return {m.a * s, m.b * s, m.c * s}; }
BRAGGD_INLINE Mat3 operator+(const Mat3& m, const Mat3& n) { return {m.a + n.a, m.b + n.b, m.c + n.c}; }
BRAGGD_INLINE Mat3 outer(Vec3 u, Vec3 v) { return {u * v.x, u * v.y, u * v.z}; }
BRAGGD_INLINE Mat3 identity() { return {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}; }
BRAGGD_INLINE float determinant(const Mat3& m) { return dot(m.a, cross(m.b, m.c)); }

/// The dot product of each column with `v`.
BRAGGD_INLINE Vec3 project(const Mat3& m, Vec3 v) { return {dot(m.a, v), dot(m.b, v), dot(m.c, v)}; }

/// The inverse's transpose: it turns direct axes into reciprocal ones, and back.
BRAGGD_HD inline Mat3 dual(const Mat3& m) {
  return Mat3{cross(m.b, m.c), cross(m.c, m.a), cross(m.a, m.b)} * (1 / determinant(m));
}

BRAGGD_INLINE Mat3 transposed(const Mat3& m) {
  return {{m.a.x, m.b.x, m.c.x}, {m.a.y, m.b.y, m.c.y}, {m.a.z, m.b.z, m.c.z}};
}

/// Rotates `v` right-handedly about a unit axis, by the angle that has this cosine and sine.
BRAGGD_INLINE Vec3 turned(Vec3 v, Vec3 axis, float cosine, float sine) {
  return v * cosine + cross(axis, v) * sine + axis * (dot(axis, v) * (1 - cosine));
}

inline Mat3 rotation(Vec3 axis, double angle_rad) {
  const auto cosine = static_cast<float>(std::cos(angle_rad));
  const auto sine = static_cast<float>(std::sin(angle_rad));
  return {turned({1, 0, 0}, axis, cosine, sine), turned({0, 1, 0}, axis, cosine, sine),
          turned({0, 0, 1}, axis, cosine, sine)};
}

}  // namespace braggd
