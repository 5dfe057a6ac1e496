// Sums one frame's pixels of one shoebox, for rotations and stills alike. Pixels are pooled into levels by
// the height of the reflection's profile. A `Team` is the threads that share one shoebox: a warp on a GPU,
// and a single thread on the CPU. Only its first member writes the sums.
#pragma once

#include <bit>
#include "crystal/integration/shoebox_slice.hpp"
#include "crystal/spots/local_background.hpp"

namespace braggd {

/// The slices near one reflection. The first `overlaps` of them may share signal pixels with it.
struct NearbySlices {
  const ShoeboxSlice* slices{};  // of all the plan's predictions
  const int* neighbours{};
  int count{}, overlaps{};

  BRAGGD_HD const ShoeboxSlice& operator[](int i) const { return slices[neighbours[i]]; }

  [[nodiscard]] BRAGGD_HD bool any_has_signal() const {
    for (int i = 0; i < count; ++i) {
      if ((*this)[i].role == SliceRole::signal) return true;
    }
    return false;
  }

  /// Whether any of the first `among` covers a pixel.
  [[nodiscard]] BRAGGD_HD bool cover(int among, int x, int y) const {
    for (int i = 0; i < among; ++i) {
      if ((*this)[i].covers(x, y)) return true;
    }
    return false;
  }

  /// The summed height of the overlaps at a pixel, if overlap `owner` is the highest there; otherwise 0.
  [[nodiscard]] BRAGGD_HD float height_owned_by(int owner, int x, int y) const {
    if (!(*this)[owner].covers(x, y)) return 0;
    const float own = (*this)[owner].height_at(x, y);
    float sum = own;
    for (int i = 0; i < overlaps; ++i) {
      if (i == owner || !(*this)[i].covers(x, y)) continue;
      const float height = (*this)[i].height_at(x, y);
      if (height > own || (height == own && i < owner)) return 0;
      sum += height;
    }
    return sum;
  }
};

/// A ShoeboxPlan and its sums, in host or GPU memory.
struct ShoeboxPlanView {
  const PredictedReflection* predictions{};
  const int* first_neighbour{};
  const int* neighbours{};
  const int* first_overlap{};
  ShoeboxRadii radii;
  ShoeboxSums* shoeboxes{};
  OverlapSums* overlaps{};
};

template <class Team>
BRAGGD_HD void add_pool(PixelPool& total, PixelPool part, float gain) {
  part = {Team::sum(part.counts), Team::sum(part.pixels), Team::sum(part.profile),
          Team::sum(part.other_profile)};
  if (Team::rank() != 0) return;
  total = {total.counts + part.counts / gain, total.pixels + part.pixels, total.profile + part.profile,
           total.other_profile + part.other_profile};
}

/// `for_each_signal_pixel` for one thread and a crystal that is not split. It works out a few pixels of a row
/// at once, which vectorises.
template <class Visit>
BRAGGD_HD void for_each_pixel_of_one_peak(const ShoeboxSlice& slice, float sigmas, Visit visit) {
  constexpr int at_once = 16;
  const PixelBox box = slice.box(sigmas);
  const float peak_depth = -std::log(slice.main.height);
  for (int y = box.y0; y <= box.y1; ++y) {
    for (int first = box.x0; first <= box.x1; first += at_once) {
      std::array<float, at_once> heights;
      std::array<int, at_once> levels;
      std::uint32_t inside = 0;
      for (int i = 0; i < at_once; ++i) {
        const float sigmas_squared = slice.sigmas_squared(slice.main, first + i, y);
        const bool is_inside = (sigmas_squared <= square(sigmas)) & (first + i <= box.x1);
        heights[i] = ShoeboxSlice::height_of(slice.main, sigmas_squared);
        levels[i] = profile_level(peak_depth + (is_inside ? sigmas_squared : 0) / 2);
        inside |= static_cast<std::uint32_t>(is_inside) << i;
      }
      for (; inside != 0; inside &= inside - 1) {
        const int i = std::countr_zero(inside);
        visit(first + i, y, heights[i], levels[i]);
      }
    }
  }
}

/// Calls `visit(x, y, height, level)` for this team member's share of a slice's signal pixels.
template <class Team, class Visit>
BRAGGD_HD void for_each_signal_pixel(const ShoeboxSlice& slice, ShoeboxRadii radii, Visit visit) {
  if constexpr (Team::size == 1) {
    if (!slice.is_split()) return for_each_pixel_of_one_peak(slice, radii.signal, visit);
  }
  const float peak_depth = -std::log(slice.main.height);
  for_each_pixel<Team>(slice.box(radii.signal), [&](int x, int y) {
    const float sigmas_squared = slice.sigmas_squared(x, y);
    if (!(sigmas_squared <= square(radii.signal))) return;
    const float height = slice.height_at(x, y);
    visit(x, y, height,
          profile_level(slice.is_split() ? -std::log(height) : peak_depth + sigmas_squared / 2));
  });
}

/// Adds the signal pixels that no neighbour covers. A pixel that is lost sets a flag.
template <class Team, class Image>
BRAGGD_HD void add_levels(const Image& image, const ShoeboxSlice& slice, const NearbySlices& nearby,
                          ShoeboxRadii radii, ShoeboxSums& total) {
  std::array<PixelPool, profile_levels> levels{};
  int flags = 0;
  int saturated_levels = 0;
  for_each_signal_pixel<Team>(slice, radii, [&](int x, int y, float height, int level) {
    PixelPool& pool = levels[level];
    if (!image.is_valid(x, y)) {
      flags |= image.is_saturated(x, y) ? has_saturated_pixels : has_masked_pixels;
      saturated_levels |= image.is_saturated(x, y) ? 1 << level : 0;
      pool.other_profile += height;
    } else if (nearby.cover(nearby.overlaps, x, y)) {
      flags |= has_overlap;
      pool.other_profile += height;
    } else {
      pool = {pool.counts + counts_at(image, x, y), pool.pixels + 1, pool.profile + height,
              pool.other_profile};
    }
  });
  for (int i = 0; i < profile_levels; ++i) add_pool<Team>(total.levels[i], levels[i], image.response.gain);
  flags = Team::any_bits(flags);
  saturated_levels = Team::any_bits(saturated_levels);
  if (Team::rank() != 0) return;
  total.flags |= flags;
  total.saturated_levels |= saturated_levels;
  total.partiality += slice.partiality;
}

template <class Team, class Image>
BRAGGD_HD void add_ring(const Image& image, const ShoeboxSlice& slice, const NearbySlices& nearby,
                        ShoeboxRadii radii, ShoeboxSums& total) {
  const auto in_ring = [radii](float sigmas_squared) {
    return (sigmas_squared > square(radii.ring_inner)) & (sigmas_squared <= square(radii.ring_outer));
  };
  // Most rings are plain, and their simpler test vectorises.
  const LocalBackground ring =
      slice.is_split() || nearby.any_has_signal()
          ? local_background<Team>(image, slice.box(radii.ring_outer),
                                   [&](int x, int y) {
                                     return in_ring(slice.sigmas_squared(x, y)) &&
                                            !nearby.cover(nearby.count, x, y);
                                   })
          : local_background<Team>(image, slice.box(radii.ring_outer), [&](int x, int y) {
              return in_ring(slice.sigmas_squared(slice.main, x, y));
            });
  if (Team::rank() != 0) return;
  total.ring_pixels += static_cast<float>(ring.pixels);
  total.ring_counts += ring.mean * static_cast<float>(ring.pixels) / image.response.gain;
}

/// Adds the pixels that overlap number `owner` covers more than any other does.
template <class Team, class Image>
BRAGGD_HD void add_overlap(const Image& image, const ShoeboxSlice& slice, const NearbySlices& nearby,
                           int owner, ShoeboxRadii radii, OverlapSums& total) {
  const auto range_of = [](float height) {
    constexpr float core = 0.1F;  // of the peak's height; the core of a Gaussian then has 90 % of its counts
    constexpr float rim = 0.004F;
    return height > core ? 0 : height > rim ? 1 : 2;
  };
  OverlapSums pools{};
  for_each_signal_pixel<Team>(slice, radii, [&](int x, int y, float height, int /*level*/) {
    const float other = nearby.height_owned_by(owner, x, y);
    if (other == 0 || !image.is_valid(x, y)) return;
    PixelPool& pool = pools[3 * range_of(height) + range_of(other)];
    pool = {pool.counts + counts_at(image, x, y), pool.pixels + 1, pool.profile + height,
            pool.other_profile + other};
  });
  for (std::size_t i = 0; i < pools.size(); ++i) add_pool<Team>(total[i], pools[i], image.response.gain);
}

/// Adds a slice that has none of the reflection's counts, as the background of each level.
template <class Team, class Image>
BRAGGD_HD void add_flank(const Image& image, const ShoeboxSlice& slice, const NearbySlices& nearby,
                         ShoeboxRadii radii, ShoeboxSums& total) {
  std::array<FlankPool, profile_levels> flanks{};
  for_each_signal_pixel<Team>(slice, radii, [&](int x, int y, float /*height*/, int level) {
    if (!image.is_valid(x, y) || nearby.cover(nearby.count, x, y)) return;
    FlankPool& pool = flanks[level];
    pool = {pool.counts + counts_at(image, x, y), pool.pixels + 1};
  });
  for (int i = 0; i < profile_levels; ++i) {
    const FlankPool sum{Team::sum(flanks[i].counts) / image.response.gain, Team::sum(flanks[i].pixels)};
    if (Team::rank() == 0)
      total.flanks[i] = {total.flanks[i].counts + sum.counts, total.flanks[i].pixels + sum.pixels};
  }
}

/// A still's flanks are copies of its slice, turned about the beam so that they stay on the same ice ring.
template <class Team, class Image>
BRAGGD_HD void add_flanks_along_ring(const Image& image, const ShoeboxPlanView& plan, int prediction,
                                     const NearbySlices& nearby) {
  const PredictedReflection& own = plan.predictions[prediction];
  const Vec3 from_beam{own.from_beam.x, own.from_beam.y, 0};
  for (int step = -own.flank; step <= own.flank; ++step) {
    if (step == 0) continue;
    const float angle_rad = static_cast<float>(step) * flank_step_px(own, plan.radii) / norm(from_beam);
    const Vec3 moved = turned(from_beam, {0, 0, 1}, std::cos(angle_rad), std::sin(angle_rad)) - from_beam;
    add_flank<Team>(image,
                    still_slice(own.shape, {own.centre.x + moved.x, own.centre.y + moved.y}, plan.radii),
                    nearby, plan.radii, plan.shoeboxes[prediction]);
  }
}

/// Adds one image's part of a prediction's shoebox. `slices` has every prediction's slice on that image.
template <class Team, class Image>
BRAGGD_HD void add_slice(const Image& whole, const ShoeboxPlanView& plan, const ShoeboxSlice* slices,
                         int prediction) {
  const ShoeboxSlice slice = slices[prediction];
  if (slice.role == SliceRole::none) return;
  const Image image = on_panel(whole, plan.predictions[prediction].panel);
  const int first = plan.first_neighbour[prediction];
  const int first_overlap = plan.first_overlap[prediction];
  const NearbySlices nearby{slices, plan.neighbours + first, plan.first_neighbour[prediction + 1] - first,
                            plan.first_overlap[prediction + 1] - first_overlap};
  ShoeboxSums& total = plan.shoeboxes[prediction];
  if (slice.role == SliceRole::flank) return add_flank<Team>(image, slice, nearby, plan.radii, total);

  add_levels<Team>(image, slice, nearby, plan.radii, total);
  add_ring<Team>(image, slice, nearby, plan.radii, total);
  for (int i = 0; i < nearby.overlaps; ++i) {
    if (nearby[i].role == SliceRole::signal)
      add_overlap<Team>(image, slice, nearby, i, plan.radii, plan.overlaps[first_overlap + i]);
  }
  if (plan.predictions[prediction].sigma_frames == 0)
    add_flanks_along_ring<Team>(image, plan, prediction, nearby);
}

}  // namespace braggd
