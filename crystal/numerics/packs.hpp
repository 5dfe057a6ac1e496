// Packs of numbers, vectors or matrices, stored by component. A loop over a pack's slots vectorises, and sums
// that are kept by slot do not depend on the width of the processor's vector registers. A GPU's thread uses
// packs of one.
#pragma once

#include <array>
#include <bit>

#include "support/vector.hpp"

// Keeps GCC from unrolling the next loop over a pack's slots, which it would then fail to vectorise.
#ifdef __CUDACC__
#define BRAGGD_SLOTWISE
#else
#define BRAGGD_SLOTWISE _Pragma("GCC unroll 1")
#endif

namespace braggd {

constexpr int cpu_pack_size = 8;  // the floats in a 256-bit register

template <int Size>
struct FloatPack {
  alignas(Size * sizeof(float)) std::array<float, Size> slots{};

  BRAGGD_INLINE float operator[](int slot) const { return slots[slot]; }
  BRAGGD_INLINE void set(int slot, float value) { slots[slot] = value; }

  BRAGGD_INLINE void operator+=(const FloatPack& other) {
    BRAGGD_SLOTWISE
    for (int slot = 0; slot < Size; ++slot) slots[slot] += other[slot];
  }

  BRAGGD_INLINE FloatPack operator*(const FloatPack& other) const {
    FloatPack product;
    BRAGGD_SLOTWISE
    for (int slot = 0; slot < Size; ++slot) product.set(slot, slots[slot] * other[slot]);
    return product;
  }

  [[nodiscard]] BRAGGD_INLINE float total() const {
    float sum = 0;
    for (int slot = 0; slot < Size; ++slot) sum += slots[slot];
    return sum;
  }
};

template <int Size>
struct Vec3Pack {
  FloatPack<Size> x, y, z;

  BRAGGD_INLINE Vec3 operator[](int slot) const { return {x[slot], y[slot], z[slot]}; }
  BRAGGD_INLINE void set(int slot, Vec3 value) {
    x.set(slot, value.x);
    y.set(slot, value.y);
    z.set(slot, value.z);
  }
};

template <int Size>
struct Mat3Pack {
  Vec3Pack<Size> a, b, c;

  BRAGGD_INLINE Mat3 operator[](int slot) const { return {a[slot], b[slot], c[slot]}; }
  BRAGGD_INLINE void set(int slot, const Mat3& value) {
    a.set(slot, value.a);
    b.set(slot, value.b);
    c.set(slot, value.c);
  }
};

/// It keeps only the lower triangles of the matrices that it is given.
template <int Size>
struct SymmetricPack {
  Vec3Pack<Size> diagonal, below;

  BRAGGD_INLINE Mat3 operator[](int slot) const {
    const Vec3 on = diagonal[slot], off = below[slot];
    return {{on.x, off.x, off.y}, {off.x, on.y, off.z}, {off.y, off.z, on.z}};
  }
  BRAGGD_INLINE void set(int slot, const Mat3& value) {
    diagonal.set(slot, {value.a.x, value.b.y, value.c.z});
    below.set(slot, {value.a.y, value.a.z, value.b.z});
  }
};

template <class Pack, class Value>
BRAGGD_INLINE void add_to(Pack& pack, int slot, const Value& value) {
  pack.set(slot, pack[slot] + value);
}

/// Adds up the slots of a structure that consists of packs alone.
template <template <int> class Packs, int Size>
BRAGGD_INLINE Packs<1> sum_of_slots(const Packs<Size>& packs) {
  constexpr int count = sizeof(Packs<1>) / sizeof(float);
  static_assert(sizeof packs == count * sizeof(FloatPack<Size>));
  const auto each = std::bit_cast<std::array<FloatPack<Size>, count>>(packs);
  std::array<float, count> totals{};
  BRAGGD_UNROLL
  for (int i = 0; i < count; ++i) {
    for (int slot = 0; slot < Size; ++slot) totals[i] += each[i][slot];
  }
  return std::bit_cast<Packs<1>>(totals);
}

}  // namespace braggd
