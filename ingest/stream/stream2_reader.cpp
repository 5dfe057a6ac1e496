#include <algorithm>
#include <limits>

#include "codec/decode.hpp"
#include "ingest/settings_reader.hpp"
#include "ingest/stream/cbor.hpp"
#include "ingest/stream/stream2.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

/// 0, which is also what detectors send for a value that was never set, unless the item is a finite number.
double number(const Json& item) {
  return item.is_number() && std::isfinite(item.get<double>()) ? item.get<double>() : 0;
}

float millimetres(const Json& metres) { return static_cast<float>(1000 * number(metres)); }

std::optional<std::int64_t> count(const Json& item) {
  if (!item.is_number_integer() || item.get<std::int64_t>() < 0) return std::nullopt;
  return item.get<std::int64_t>();
}

std::optional<ImageSize> image_size(const Json& width, const Json& height) {
  const std::int64_t columns = count(width).value_or(0);
  const std::int64_t rows = count(height).value_or(0);
  if (!is_plausible_size(columns, rows)) return std::nullopt;
  return ImageSize{static_cast<int>(columns), static_cast<int>(rows)};
}

Encoding encoding_named(const Json& algorithm) {
  if (algorithm == "bslz4") return Encoding::bitshuffle_lz4;
  if (algorithm == "lz4") return Encoding::lz4;
  throw CorruptFrame("the compression " + to_text(algorithm) + " is not supported");
}

/// The first channel of a map of images.
Frame read_image(const CborDocument& document, const Json& channels, const SharedBytes& message) {
  if (!channels.is_object() || channels.empty()) throw CorruptFrame("the message has no image");
  const Json& array = untagged(channels.front(), stream2_tag::row_major_array);
  const std::optional<ImageSize> size =
      image_size(element(element(array, 0), 1), element(element(array, 0), 0));
  if (!size) throw CorruptFrame("the image's size is missing or beyond the limit");

  for (const int pixel_bytes : {1, 2, 4}) {
    const Json& content = untagged(element(array, 1), stream2_tag::typed_array(pixel_bytes));
    const Json& packed = untagged(content, stream2_tag::compressed);
    if (const std::optional<ByteSpan> bytes =
            document.bytes(packed.is_null() ? content : element(packed, 2))) {
      return {.format = {*size, pixel_bytes},
              .encoding = packed.is_null() ? Encoding::raw : encoding_named(element(packed, 0)),
              .data = {*bytes, message.owner}};
    }
  }
  throw CorruptFrame("the image has no unsigned pixels of 8, 16 or 32 bits");
}

Frame read_frame(const CborDocument& document, const Json& map, const SharedBytes& message) {
  const std::optional<std::int64_t> image_id = count(field(map, "image_id"));
  if (!image_id) throw InputError("an image message has no image_id");
  Frame frame;
  try {
    frame = read_image(document, field(map, "data"), message);
  } catch (const CorruptFrame& error) {
    frame.fault = document.fault.empty() ? error.what() : "the message cannot be read: " + document.fault;
  }
  frame.number = *image_id;
  return frame;
}

/// Null for a mask that is absent or a stub: the series then learns its mask.
std::shared_ptr<const Bitmap> read_mask(const CborDocument& document, const Json& channels,
                                        const SharedBytes& message) try {
  return std::make_shared<const Bitmap>(decode_mask(read_image(document, channels, message)));
} catch (const CorruptFrame&) {
  return nullptr;
}

Settings stated_geometry(const Json& start) {
  Settings stated;
  if (const double wavelength = number(field(start, "incident_wavelength")); wavelength > 0)
    stated.wavelength = wavelength;
  const PixelPosition centre{static_cast<float>(number(field(start, "beam_center_x"))),
                             static_cast<float>(number(field(start, "beam_center_y")))};
  if (centre.x != 0 || centre.y != 0) stated.beam_centre = centre;
  // Firmware releases disagree on the translation's sign. Jungfraujoch states the distance itself.
  for (const Json* distance :
       {&element(field(start, "detector_translation"), 2), &field(start, "detector_distance")}) {
    if (number(*distance) != 0) stated.distance_mm = std::fabs(millimetres(*distance));
  }
  return stated;
}

/// The axis that turns; omega if none does.
const Json& scan_axis(const Json& goniometer) {
  for (const char* axis : {"omega", "phi", "kappa", "chi"}) {
    if (number(field(field(goniometer, axis), "increment")) != 0) return field(goniometer, axis);
  }
  return field(goniometer, "omega");
}

SeriesHeader read_start(const CborDocument& document, const Json& start, const SharedBytes& message) {
  const Json& material = field(start, "sensor_material");
  const Json& axis = scan_axis(field(start, "goniometer"));
  SeriesHeader header{
      .detector_series_id = count(field(start, "series_id")),
      .frames_expected = count(field(start, "number_of_images")),
      .size = image_size(field(start, "image_size_x"), field(start, "image_size_y")),
      .sensor = {millimetres(field(start, "pixel_size_x")), millimetres(field(start, "pixel_size_y")),
                 millimetres(field(start, "sensor_thickness")),
                 material.is_string() ? material.get<std::string>() : ""},
      .mask = read_mask(document, field(start, "pixel_mask"), message),
      .start_angle_rad = radians(number(field(axis, "start"))),
      .stated = stated_geometry(start)};
  header.stated.oscillation_rad = radians(number(field(axis, "increment")));
  if (const std::int64_t saturation = count(field(start, "saturation_value")).value_or(0); saturation > 0) {
    header.saturation = std::min<std::int64_t>(saturation, std::numeric_limits<std::uint32_t>::max());
  }
  read_user_data(field(start, "user_data"), header);
  return header;
}

std::string series_key(const Json& map) {
  if (const Json& id = field(map, "series_unique_id"); id.is_string()) return id.get<std::string>();
  if (const Json& id = field(map, "series_id"); id.is_number()) return id.dump();
  throw InputError("a message does not say which series it belongs to");
}

}  // namespace

std::optional<DetectorMessage> read_stream2(const SharedBytes& message) {
  const CborDocument document = read_cbor(message.span);
  const Json& inside_tag = untagged(document.root, stream2_tag::self_described);
  const Json& map = inside_tag.is_null() ? document.root : inside_tag;
  const Json& type = field(map, "type");
  if (type == "image") return DetectorMessage{series_key(map), read_frame(document, map, message)};
  if (!document.fault.empty()) throw InputError("a message cannot be read: " + document.fault);
  if (type == "start") return DetectorMessage{series_key(map), read_start(document, map, message)};
  if (type == "end") return DetectorMessage{series_key(map), SeriesEnd{}};
  if (!type.is_string()) throw InputError("a message is not Stream2: it has no type");
  return std::nullopt;
}

}  // namespace braggd
