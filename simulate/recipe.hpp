// The choices behind a simulated series. The defaults are a lysozyme crystal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/experiment/geometry.hpp"
#include "model/experiment/grid.hpp"
#include "model/experiment/lattice.hpp"

namespace braggd {

/// A lump is a spherical crystal or piece of ice in the loop of a simulated grid scan. Lengths are in grid
/// boxes: x counts columns, y counts the first grid's rows, and z counts the rows of a grid at 90 degrees.
struct Lump {
  Vec3 centre;
  float radius{};
  bool is_ice{};
  float b_factor{};  // square angstrom, on top of the recipe's
};

struct Recipe {
  std::string detector = "1M";  // 1M, 4M or 16M
  int bits = 16;                // per pixel
  std::int64_t frames = 100;
  double oscillation_deg = 0;  // 0: stills, each of a new crystal
  double start_deg = 0;
  std::optional<Wedges> wedges;  // screening shots, in place of `start_deg`
  Vec3 rotation_axis = default_rotation_axis;
  float wavelength = 0.9795F;  // angstrom
  float resolution = 1.8F;     // angstrom, at the detector's nearer edge

  Cell cell{79.1, 79.1, 37.9, 90, 90, 90};
  std::string space_group = "P43212";
  std::string pdb_file;  // if given, supplies the cell, space group and atoms; otherwise atoms are random
  float b_factor = 18;   // square angstrom, of random atoms
  float mosaicity_deg = 0.1F;  // one sigma
  float counts = 6000;         // mean counts of a reflection at 4 to 6 angstrom that lies on the Ewald sphere
  double hit_rate = 1;         // for stills: the fraction of frames that have a crystal

  /// A grid scan has one frame for each box of these grids. Every second grid is at 90 degrees to the first.
  Grids grids;
  std::vector<Lump> lumps;

  float damage_b_factor{};  // square angstrom: the rise of the B factor over the whole series
  float absorption{};       // mu times the longest path through a plate-shaped crystal
  float flicker{};          // the sigma of the logarithm of each frame's scale
  float twin_fraction{};
  std::string twin_law = "k,h,-l";
  /// If given, half of the random atoms copy the others by this operator, such as "x+1/2,y,z" or "y,x,-z".
  std::string pseudo_operator;
  float pseudo_rms = 0.3F;  // angstrom: how far each copy is displaced
  Vec3 anisotropy;          // square angstrom: more B along x, y and z, with a along x and b in the xy plane

  /// A second crystal or piece, with this strength relative to the first. It is turned by `second_turn_deg`.
  float second_strength{};
  float second_turn_deg = 30;

  float ice_rings{};  // counts per pixel on the crest of each smooth ice ring
  /// Over these rotation angles, a shadow moves in over a third of the detector and out again.
  std::array<double, 2> shadow_deg{};
  int zingers{};            // on each frame
  float background = 0.5F;  // counts per pixel
  float spot_sigma_px = 0.8F;
  std::uint64_t seed = 1;
  std::uint64_t mount{};  // another value gives the same crystal a new orientation and new noise
};

/// Makes the recipe a grid scan of a loop that holds a large crystal, a small crystal and a patch of ice.
inline void set_up_grid_scan(Recipe& recipe, Grids grids) {
  const Vec3 extent{static_cast<float>(grids.front().columns), static_cast<float>(grids.front().rows),
                    static_cast<float>(grids.back().rows)};
  // The layout is arbitrary. Centres are fractions of the scanned volume, and radii are fractions of its
  // width.
  constexpr Lump large_crystal{.centre = {0.23F, 0.38F, 0.6F}, .radius = 0.17F};
  constexpr Lump small_crystal{.centre = {0.8F, 0.72F, 0.3F}, .radius = 0.11F};
  constexpr Lump ice{.centre = {0.58F, 0.12F, 0.8F}, .radius = 0.14F, .is_ice = true};
  const auto in_boxes = [&](Lump lump) {
    constexpr float least_radius = 1.1F;  // boxes, so that even a coarse grid hits every lump
    return Lump{.centre = {lump.centre.x * extent.x, lump.centre.y * extent.y, lump.centre.z * extent.z},
                .radius = std::max(lump.radius * extent.x, least_radius),
                .is_ice = lump.is_ice};
  };
  recipe.lumps = {in_boxes(large_crystal), in_boxes(small_crystal), in_boxes(ice)};
  recipe.frames = 0;
  for (const Grid& grid : grids) recipe.frames += grid.boxes();
  recipe.grids = std::move(grids);
}

}  // namespace braggd
