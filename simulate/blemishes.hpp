// What spoils a simulated image after its spots are drawn: smooth ice rings, a moving shadow and zingers.
#pragma once

#include <span>

#include "model/backend/renderer.hpp"
#include "simulate/recipe.hpp"

namespace braggd {

/// Angstrom: the 100, 002, 101, 102 and 110 rings of hexagonal ice.
inline constexpr std::array simulated_ice_spacings{3.897, 3.669, 3.441, 2.671, 2.249};

/// The columns from 0 up to this one are in shadow on a frame.
int shadow_edge(const Recipe& recipe, ImageSize size, std::int64_t frame);

void add_blemishes(const Recipe& recipe, const Geometry& geometry, const Scene& scene, std::int64_t frame,
                   std::span<std::uint8_t> pixels);

}  // namespace braggd
