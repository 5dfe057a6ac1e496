#include "ingest/files/axis_chain.hpp"

#include "ingest/files/scan_angles.hpp"

#include <algorithm>

namespace braggd {

Vec3 move_point(std::span<const ChainAxis> chain, Vec3 point_mm) {
  for (const ChainAxis& axis : chain) {
    point_mm = axis.is_rotation ? rotation(axis.vector, axis.value) * point_mm
                                : point_mm + axis.vector * static_cast<float>(axis.value);
    point_mm = point_mm + axis.offset_mm;
  }
  return point_mm;
}

Vec3 rotate_by_chain(std::span<const ChainAxis> chain, Vec3 vector) {
  for (const ChainAxis& axis : chain) {
    if (axis.is_rotation) vector = rotation(axis.vector, axis.value) * vector;
  }
  return vector;
}

bool take_scan_axis(std::span<const ChainAxis> goniometer, SeriesHeader& header) {
  std::optional<std::size_t> scan;
  for (std::size_t i = 0; i < goniometer.size(); ++i) {
    if (goniometer[i].is_rotation && (!scan || goniometer[*scan].step == 0)) scan = i;
  }
  if (!scan) return false;
  header.start_angle_rad = goniometer[*scan].value;
  header.stated.oscillation_rad = goniometer[*scan].step;
  take_scan_angles(goniometer[*scan].starts, goniometer[*scan].width, header);
  header.stated.rotation_axis = rotate_by_chain(goniometer.subspan(*scan + 1), goniometer[*scan].vector);
  if (std::ranges::count_if(goniometer, &ChainAxis::is_rotation) > 1) {
    std::vector<ChainAxis> at_zero(goniometer.begin(), goniometer.end());
    at_zero[*scan].value = 0;
    header.mount = {rotate_by_chain(at_zero, {1, 0, 0}), rotate_by_chain(at_zero, {0, 1, 0}),
                    rotate_by_chain(at_zero, {0, 0, 1})};
  }
  return true;
}

}  // namespace braggd
