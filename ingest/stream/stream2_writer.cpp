#include "ingest/stream/cbor.hpp"
#include "ingest/stream/outgoing.hpp"
#include "ingest/stream/stream2.hpp"

namespace braggd {
namespace {

constexpr const char* only_channel = "threshold_1";

/// An image as Stream2's map from channel to pixels. The map is empty if the image has no data, as when its
/// frame could not be read or decoded. The image must be in bitshuffle-LZ4, and must outlive the document.
Json one_channel(CborDocument& document, const Frame& image) {
  if (!image.data.owner) return Json::object();
  const ImageFormat& format = image.format;
  const Json packed =
      tagged(stream2_tag::compressed, {"bslz4", format.pixel_bytes, document.add_bytes(image.data.span)});
  const Json shape = {format.size.height, format.size.width};
  return {{only_channel, tagged(stream2_tag::row_major_array,
                                Json::array({shape, tagged(stream2_tag::typed_array(format), packed)}))}};
}

void add_geometry(Json& start, const SeriesHeader& header) {
  start.update(position_fields(header));
  if (const Json data = user_data_for(header); !data.is_null()) start["user_data"] = data;
  if (const std::optional<float> wavelength = header.stated.wavelength) {
    start["incident_wavelength"] = *wavelength;
    start["incident_energy"] = electronvolt_angstroms / *wavelength;
  }
  start["goniometer"]["omega"] = {{"increment", degrees(header.stated.oscillation_rad.value_or(0))},
                                  {"start", degrees(header.start_angle_rad)}};
}

void add_header(Json& start, const SeriesHeader& header) {
  const ImageSize size = header.size.value_or(ImageSize{});
  start.update({{"channels", {only_channel}},
                {"number_of_images", header.frames_expected.value_or(0)},
                {"image_size_x", size.width},
                {"image_size_y", size.height},
                {"pixel_size_x", header.sensor.pixel_fast_mm / 1000.0},
                {"pixel_size_y", header.sensor.pixel_slow_mm / 1000.0},
                {"sensor_thickness", header.sensor.thickness_mm / 1000.0},
                {"sensor_material", header.sensor.material}});
  if (header.saturation) start["saturation_value"] = *header.saturation;
  add_geometry(start, header);
}

}  // namespace

std::vector<std::uint8_t> write_stream2(const DetectorMessage& message) {
  CborDocument document;
  // Stream2 has a `series_id`, which a detector counts up. No count is kept here, so it is always 1; braggd's
  // reader tells series apart by `series_unique_id`.
  Json map{{"type", "end"}, {"series_id", 1}, {"series_unique_id", message.series_key}};
  Frame image;  // `document` points into its bytes until it is written
  if (const auto* header = std::get_if<SeriesHeader>(&message.content)) {
    map["type"] = "start";
    add_header(map, *header);
    if (header->mask) {
      image = compressed_or_empty(mask_image(*header->mask));
      map["pixel_mask"] = one_channel(document, image);
    }
  } else if (const auto* frame = std::get_if<Frame>(&message.content)) {
    map["type"] = "image";
    map["image_id"] = frame->number;
    image = compressed_or_empty(*frame);
    map["data"] = one_channel(document, image);
  }
  document.root = tagged(stream2_tag::self_described, std::move(map));
  return write_cbor(document);
}

}  // namespace braggd
