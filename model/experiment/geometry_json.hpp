// How the geometry looks in JSON.
#pragma once

#include "model/experiment/geometry.hpp"
#include "support/json.hpp"

namespace braggd {

inline void to_json(Json& json, Vec3 v) { json = {tidy(v.x), tidy(v.y), tidy(v.z)}; }
inline void to_json(Json& json, PixelPosition at) {
  json = {tidy(at.x, /*decimals=*/3), tidy(at.y, /*decimals=*/3)};
}

inline void to_json(Json& json, const DetectorPose& pose) {
  json = {{"origin_mm", pose.origin_mm}, {"fast", pose.fast}, {"slow", pose.slow}};
}

inline void to_json(Json& json, const Wedges& wedges) {
  json = {{"frames", wedges.frames}, {"starts_deg", Json::array()}};
  for (const double start : wedges.starts_rad) json["starts_deg"].push_back(tidy(degrees(start)));
}

/// Nine numbers, row by row. They get extra decimals because an A matrix's elements are small.
inline void to_json(Json& json, const Mat3& m) {
  json = Json::array();
  for (const float value : {m.a.x, m.b.x, m.c.x, m.a.y, m.b.y, m.c.y, m.a.z, m.b.z, m.c.z})
    json.push_back(tidy(value, /*decimals=*/9));
}

}  // namespace braggd
