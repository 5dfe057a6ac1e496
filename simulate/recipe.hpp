// The choices behind a simulated series. The defaults are a lysozyme crystal.
#pragma once

#include <cstdint>
#include <string>

#include "model/experiment/geometry.hpp"
#include "model/experiment/grid.hpp"
#include "model/experiment/lattice.hpp"

namespace braggd {

/// Something in a grid scan's loop. Lengths are in boxes.
struct Lump {
  Vec3 centre;
  float radius{};
  bool is_ice{};
};

struct Recipe {
  std::string detector = "1M";  // 1M, 4M or 16M
  int bits = 16;
  std::int64_t frames = 100;
  double oscillation_deg = 0;  // 0: stills, each of a new crystal
  Vec3 rotation_axis = default_rotation_axis;
  float wavelength = 0.9795F;  // angstrom
  float resolution = 1.8F;     // angstrom, at the detector's nearer edge

  Cell cell{79.1, 79.1, 37.9, 90, 90, 90};
  std::string space_group = "P43212";
  std::string pdb_file;        // its cell, space group and atoms replace the above; empty: random atoms
  float b_factor = 18;         // square angstrom, of random atoms
  float mosaicity_deg = 0.1F;  // one sigma
  float counts = 6000;         // mean of a reflection at 4 to 6 angstrom that lies on the Ewald sphere
  double hit_rate = 1;         // stills: the share of frames with a crystal

  Grids grids;  // they set the frames. Every other one is seen from the side
  std::vector<Lump> lumps;

  float damage_b{};    // square angstrom, gained over a rotation
  float absorption{};  // e-folds, the thickest way through a crystal that is shaped like a plate
  float flicker{};     // one sigma of the logarithm of each frame's intensities
  float twin_fraction{};
  std::string twin_law = "k,h,-l";

  float background = 0.5F;  // counts a pixel
  float spot_sigma_px = 0.8F;
  std::uint64_t seed = 1;
  std::uint64_t mount{};  // changes the orientation and the noise, and not the crystal
};

/// A large crystal, a small one, and a patch of ice.
inline void scan_usual_loop(Recipe& recipe, Grids grids) {
  const Vec3 size{static_cast<float>(grids.front().columns), static_cast<float>(grids.front().rows),
                  static_cast<float>(grids.back().rows)};
  const auto lump = [&](Vec3 share, float radius, bool is_ice) {
    return Lump{
        {share.x * size.x, share.y * size.y, share.z * size.z}, std::max(radius * size.x, 1.1F), is_ice};
  };
  recipe.lumps = {lump({0.23F, 0.38F, 0.6F}, 0.17F, false), lump({0.8F, 0.72F, 0.3F}, 0.11F, false),
                  lump({0.58F, 0.12F, 0.8F}, 0.14F, true)};
  recipe.frames = 0;
  for (const Grid& grid : grids) recipe.frames += grid.boxes();
  recipe.grids = std::move(grids);
}

}  // namespace braggd
