// Packs of eight numbers, vectors or matrices, stored by component. A loop over a pack's slots vectorises,
// and sums that are kept by slot do not depend on the width of the processor's vector registers.
#pragma once

#include <array>
#include <numeric>

#include "support/vector.hpp"

namespace braggd {

constexpr int pack_size = 8;  // the floats in a 256-bit register

struct FloatPack {
  alignas(32) std::array<float, pack_size> slots{};

  float operator[](int slot) const { return slots[slot]; }
  void set(int slot, float value) { slots[slot] = value; }
  [[nodiscard]] float total() const { return std::accumulate(slots.begin(), slots.end(), 0.0F); }
};

struct Vec3Pack {
  FloatPack x, y, z;

  Vec3 operator[](int slot) const { return {x[slot], y[slot], z[slot]}; }
  void set(int slot, Vec3 value) {
    x.set(slot, value.x);
    y.set(slot, value.y);
    z.set(slot, value.z);
  }
  [[nodiscard]] Vec3 total() const { return {x.total(), y.total(), z.total()}; }
};

struct Mat3Pack {
  Vec3Pack a, b, c;

  Mat3 operator[](int slot) const { return {a[slot], b[slot], c[slot]}; }
  void set(int slot, const Mat3& value) {
    a.set(slot, value.a);
    b.set(slot, value.b);
    c.set(slot, value.c);
  }
  [[nodiscard]] Mat3 total() const { return {a.total(), b.total(), c.total()}; }
};

template <class Pack, class Value>
void add_to(Pack& pack, int slot, const Value& value) {
  pack.set(slot, pack[slot] + value);
}

}  // namespace braggd
