#include "daemon/http/previews.hpp"

#include <utility>
#include "codec/decode.hpp"
#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/spots/raw_image_view.hpp"
#include "crystal/spots/threshold.hpp"
#include "model/experiment/panels.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// Resolution rings, evenly spaced in 1/d and rounded to 0.1 angstrom. Each is a list of points, because on a
/// tilted detector a ring is not a circle.
Json resolution_rings(const Geometry& geometry) {
  constexpr int rings = 5;     // few enough not to hide the spots
  constexpr int points = 120;  // one every 3°, which looks smooth
  const Vec3 across = unit(cross(geometry.beam, {0, 1, 0}));
  Json list = Json::array();
  for (int ring = 1; ring <= rings; ++ring) {
    // The `+ 1` keeps the last ring short of the detector's highest resolution, where little of it would
    // show.
    const double d_spacing = tidy((rings + 1) / (max_inverse_d_of(geometry) * static_cast<double>(ring)), 1);
    const Vec3 ray =
        rotation(across, 2 * std::asin(std::min(geometry.wavelength / (2 * d_spacing), 1.0))) * geometry.beam;
    Json outline = Json::array();
    for (int i = 0, previous_panel = -1; i <= points; ++i) {
      const Vec3 turned = rotation(geometry.beam, radians(360.0 * i / points)) * ray;
      // A null breaks the line, as it must from one panel to the next.
      const auto [at, panel] = hit_of(geometry, turned);
      const bool is_drawn = geometry.table ? std::exchange(previous_panel, panel) == panel && panel >= 0
                                           : path_to_face_mm(geometry.detector, turned) > 0;
      outline.push_back(is_drawn ? Json(at) : Json());
    }
    list.push_back({{"resolution", d_spacing}, {"points", std::move(outline)}});
  }
  return list;
}

Json radial_profile_json(const RadialProfile& profile) {
  if (profile.intensities.empty()) return nullptr;
  Json json;
  for (int shell = 0; shell < profile.shells.count; ++shell) {
    json["q"].push_back(tidy(profile.shells.middle(shell)));
    json["intensity"].push_back(tidy(profile.intensities[shell], 4));  // a NaN is written as null
  }
  return json;
}

std::uint16_t highest_in(const RawImageView& image, const PixelBox& square) {
  std::int64_t highest = -1;
  for_each_pixel<Solo>(square, [&](int x, int y) {
    if (image.is_valid(x, y) || image.is_saturated(x, y))
      highest =
          std::max<std::int64_t>({highest, std::int64_t{image.value(x, y)} - image.format.zero_level(), 0});
  });
  return highest < 0
             ? Previews::masked_pixel
             : static_cast<std::uint16_t>(std::min<std::int64_t>(highest, Previews::masked_pixel - 1));
}

}  // namespace

Json Previews::show(const Preview& preview) {
  constexpr std::size_t most_kept = 6;  // serves a few viewers at once; each may hold a decoded image
  std::unique_lock lock(mutex_);
  auto same =
      std::ranges::find(shown_, preview.result, [](const auto& each) { return each->preview.result; });
  if (same == shown_.end()) {
    const auto fresh = std::make_shared<Shown>();
    fresh->id = shown_.empty() ? 1 : shown_.front()->id + 1;
    fresh->preview = preview;
    if (shown_.size() == most_kept) shown_.pop_back();
    same = shown_.insert(shown_.begin(), fresh);
  }
  const FrameResult& result = *preview.result;
  Json json{{"id", (*same)->id},
            {"series", preview.series->id},
            {"frame", result.number},
            {"width", preview.frame.format.size.width},
            {"height", preview.frame.format.size.height},
            {"background", tidy(result.background.value_or(0), 3)},
            {"spots", Json::array()},
            {"predictions", Json::array()},
            {"rings", Json::array()}};
  lock.unlock();
  for (const Spot& spot : result.spots) json["spots"].push_back(spot.centre);
  for (const IndexedCrystal& crystal : result.crystals) {
    for (const Reflection& reflection : crystal.reflections) json["predictions"].push_back(reflection.centre);
  }
  json["radial_profile"] = radial_profile_json(result.radial_profile);
  if (preview.snapshot->geometry) json["rings"] = resolution_rings(*preview.snapshot->geometry);
  return json;
}

std::string Previews::pixels(std::int64_t id, PixelBox box, int bin) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(shown_, id, &Shown::id);
  if (found == shown_.end())
    throw std::out_of_range("that preview is no longer kept; ask /api/v1/preview for another");
  const std::shared_ptr<Shown> shown = *found;
  lock.unlock();
  const Frame& frame = shown->preview.frame;
  const Snapshot& snapshot = *shown->preview.snapshot;
  if (!whole_image(frame.format.size).holds(box.x1, box.y1))
    throw InputError("the region must lie inside the image");
  if (std::int64_t{divide_up(box.width(), bin)} * divide_up(box.height(), bin) > most_pixels)
    throw InputError("too many pixels; use a larger bin");
  std::call_once(shown->decoded, [&] { shown->pixels = decode(frame); });
  const RawImageView image{shown->pixels.data(), frame.format, snapshot.mask->masked.view(),
                           snapshot.mask->working.view(),
                           value_limits(frame.format, snapshot.saturation).saturation};
  std::vector<std::uint16_t> binned;
  for (int y = box.y0; y <= box.y1; y += bin) {
    for (int x = box.x0; x <= box.x1; x += bin)
      binned.push_back(
          highest_in(image, {x, y, std::min(x + bin - 1, box.x1), std::min(y + bin - 1, box.y1)}));
  }
  return {reinterpret_cast<const char*>(binned.data()), 2 * binned.size()};
}

}  // namespace braggd
