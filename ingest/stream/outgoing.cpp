#include "ingest/stream/outgoing.hpp"

#include "codec/decode.hpp"
#include "support/errors.hpp"

namespace braggd {

Json position_fields(const SeriesHeader& header) {
  const Sensor& sensor = header.sensor;
  PixelPosition centre = header.stated.beam_centre.value_or(PixelPosition{});
  float distance = header.stated.distance_mm.value_or(0);
  // A pose's origin is the first pixel's corner. In the NeXus frame the fast and slow axes point along -x and
  // -y, so for a detector that faces the beam the origin's x and y give the beam centre.
  if (const std::optional<DetectorPose>& pose = header.stated.detector_pose) {
    centre = {pose->origin_mm.x / sensor.pixel_fast_mm, pose->origin_mm.y / sensor.pixel_slow_mm};
    distance = pose->origin_mm.z;
  }
  if (!header.why_no_pose.empty()) distance = 0;  // or the receiver would assume that it faces the beam
  return {{"beam_center_x", centre.x},
          {"beam_center_y", centre.y},
          {"detector_translation",
           {centre.x * sensor.pixel_fast_mm / 1000.0, centre.y * sensor.pixel_slow_mm / 1000.0,
            distance / 1000.0}}};
}

Json user_data_for(const SeriesHeader& header) {
  const Settings& stated = header.stated;
  const DetectorPose facing;
  Json data;
  if (const auto& pose = stated.detector_pose;
      pose && header.why_no_pose.empty() && (pose->fast != facing.fast || pose->slow != facing.slow))
    data["braggd"]["detector_pose"] = *pose;
  if (stated.rotation_axis && stated.rotation_axis != default_rotation_axis)
    data["braggd"]["rotation_axis"] = *stated.rotation_axis;
  if (stated.polarisation) data["braggd"]["polarisation"] = *stated.polarisation;
  if (stated.wedges) data["braggd"]["wedges"] = *stated.wedges;
  return data;
}

Frame mask_image(const Bitmap& mask) {
  const ImageFormat format{mask.size, 4};
  std::vector<std::uint8_t> bytes(format.bytes());
  auto pixel = bytes.begin();
  for (int y = 0; y < mask.size.height; ++y) {
    for (int x = 0; x < mask.size.width; ++x, pixel += 4) *pixel = mask.view().at(x, y) ? 1 : 0;
  }
  return {.format = format, .data = share(std::move(bytes))};
}

Frame compressed_or_empty(const Frame& frame) try {
  return to_bitshuffle_lz4(frame);
} catch (const CorruptFrame&) {
  return {};
}

}  // namespace braggd
