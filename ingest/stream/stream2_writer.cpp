#include "codec/bitshuffle.hpp"
#include "codec/decode.hpp"
#include "ingest/stream/cbor.hpp"
#include "ingest/stream/stream2.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

constexpr const char* channel = "threshold_1";
constexpr double electronvolt_angstroms = 12398.4198;

Json one_channel(CborDocument& document, const ImageFormat& format, ByteSpan bitshuffle_lz4) {
  const Json packed =
      tagged(stream2_tag::compressed, {"bslz4", format.pixel_bytes, document.add_bytes(bitshuffle_lz4)});
  const Json shape = {format.size.height, format.size.width};
  return {
      {channel, tagged(stream2_tag::row_major_array,
                       Json::array({shape, tagged(stream2_tag::typed_array(format.pixel_bytes), packed)}))}};
}

std::vector<std::uint8_t> compress_mask(const Bitmap& mask) {
  std::vector<std::uint32_t> values;
  values.reserve(mask.size.pixels());
  for (int y = 0; y < mask.size.height; ++y) {
    for (int x = 0; x < mask.size.width; ++x) values.push_back(mask.view().at(x, y) ? 1 : 0);
  }
  return compress_bitshuffle_lz4({reinterpret_cast<const std::uint8_t*>(values.data()), 4 * values.size()},
                                 4);
}

/// Stream2 knows only a detector that faces the beam, and no axis. The rest goes in the user data.
void add_geometry(Json& start, const SeriesHeader& header, Settings settings) {
  const Sensor& sensor = header.sensor;
  if (const auto pose = settings.detector_pose) {
    if (pose->fast != DetectorPose{}.fast || pose->slow != DetectorPose{}.slow) {
      start["user_data"]["braggd"]["detector_pose"] = *pose;
    }
    settings.beam_centre = {pose->origin_mm.x / sensor.pixel_fast_mm,
                            pose->origin_mm.y / sensor.pixel_slow_mm};
    settings.distance_mm = pose->origin_mm.z;
  }
  if (settings.rotation_axis && settings.rotation_axis != default_rotation_axis) {
    start["user_data"]["braggd"]["rotation_axis"] = *settings.rotation_axis;
  }
  if (settings.polarisation) start["user_data"]["braggd"]["polarisation"] = *settings.polarisation;
  const PixelPosition centre = settings.beam_centre.value_or(PixelPosition{});
  start["beam_center_x"] = centre.x;
  start["beam_center_y"] = centre.y;
  start["detector_translation"] = {centre.x * sensor.pixel_fast_mm / 1000.0,
                                   centre.y * sensor.pixel_slow_mm / 1000.0,
                                   settings.distance_mm.value_or(0) / 1000.0};
  if (settings.wavelength) {
    start["incident_wavelength"] = *settings.wavelength;
    start["incident_energy"] = electronvolt_angstroms / *settings.wavelength;
  }
  start["goniometer"]["omega"] = {{"increment", degrees(settings.oscillation_rad.value_or(0))},
                                  {"start", degrees(header.start_angle_rad)}};
}

void add_header(Json& start, const SeriesHeader& header) {
  const ImageSize size = header.size.value_or(ImageSize{});
  start.update({{"channels", {channel}},
                {"number_of_images", header.frames_expected.value_or(0)},
                {"image_size_x", size.width},
                {"image_size_y", size.height},
                {"pixel_size_x", header.sensor.pixel_fast_mm / 1000.0},
                {"pixel_size_y", header.sensor.pixel_slow_mm / 1000.0},
                {"sensor_thickness", header.sensor.thickness_mm / 1000.0},
                {"sensor_material", header.sensor.material}});
  if (header.saturation) start["saturation_value"] = *header.saturation;
  add_geometry(start, header, header.stated);
}

Frame compressed_or_empty(const Frame& frame) try {
  return to_bitshuffle_lz4(frame);
} catch (const CorruptFrame&) {
  return {};
}

}  // namespace

std::vector<std::uint8_t> write_stream2(const DetectorMessage& message) {
  CborDocument document;
  Json map{{"type", "end"}, {"series_id", 1}, {"series_unique_id", message.series_key}};
  SharedBytes payload;
  if (const auto* header = std::get_if<SeriesHeader>(&message.content)) {
    map["type"] = "start";
    add_header(map, *header);
    if (header->mask) {
      payload = share(compress_mask(*header->mask));
      map["pixel_mask"] = one_channel(document, {header->mask->size, 4}, payload.span);
    }
  } else if (const auto* frame = std::get_if<Frame>(&message.content)) {
    map["type"] = "image";
    map["image_id"] = frame->number;
    payload = compressed_or_empty(*frame).data;
    map["data"] = payload.owner ? one_channel(document, frame->format, payload.span) : Json::object();
  }
  document.root = tagged(stream2_tag::self_described, std::move(map));
  return write_cbor(document);
}

}  // namespace braggd
