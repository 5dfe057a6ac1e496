// The simulator's two heavy sums, which each back end implements.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/experiment/frame.hpp"
#include "model/experiment/geometry.hpp"
#include "support/interface.hpp"

namespace braggd {

struct Atom {
  Vec3 fractional;
  float b_factor{};  // square angstrom
  float occupancy{};
};

struct LatticePoint {
  Vec3 index;
  float stol_squared{};  // (sin(theta) / wavelength)^2, in 1/angstrom^2
};

struct Amplitude {
  float real{}, imaginary{};
};

/// A Gaussian spot, before noise.
struct PaintedSpot {
  PixelPosition centre;
  float counts{};
};

/// Modules of `width` x `height` pixels, with gaps between them.
struct ModuleLayout {
  int width{}, height{}, gap_x{}, gap_y{};
};

struct Scene {
  ImageFormat format;
  ModuleLayout modules;
  float background{};  // counts per pixel
  float spot_sigma_px{};
  std::uint64_t seed{};
};

/// Both calls are safe from several threads.
class Renderer : public Interface {
 public:
  /// For each point, the sum over atoms of occupancy * exp(-B stol^2) * exp(2 pi i h.x).
  virtual std::vector<Amplitude> sum_atoms(std::span<const Atom> atoms,
                                           std::span<const LatticePoint> points) = 0;

  /// The raw image, with Poisson noise. Gaps and overflowed pixels are all ones.
  virtual std::vector<std::uint8_t> render(const Scene& scene, std::span<const PaintedSpot> spots) = 0;
};

}  // namespace braggd
