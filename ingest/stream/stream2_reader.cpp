#include <algorithm>
#include <set>

#include "codec/decode.hpp"
#include "ingest/settings_reader.hpp"
#include "ingest/stream/cbor.hpp"
#include "ingest/stream/stated_values.hpp"
#include "ingest/stream/stream2.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

Encoding encoding_named(const Json& algorithm) {
  if (algorithm == "bslz4") return Encoding::bitshuffle_lz4;
  if (algorithm == "bszstd") return Encoding::bitshuffle_zstd;
  if (algorithm == "lz4") return Encoding::lz4;
  throw CorruptFrame("the compression " + to_text(algorithm) + " is not supported");
}

/// One message, and the channel that is wanted from it.
struct Stream2Message {
  const CborDocument& document;
  std::shared_ptr<const void> owner;
  const std::string& channel;
};

Frame read_image(const Stream2Message& message, const Json& channels) {
  if (!channels.is_object() || channels.empty()) throw CorruptFrame("the message has no image");
  const Json& chosen = message.channel.empty() ? channels.front() : field(channels, message.channel.c_str());
  if (chosen.is_null()) throw CorruptFrame("the message has no channel " + message.channel);
  const Json& array = untagged(chosen, stream2_tag::row_major_array);
  const std::optional<ImageSize> size =
      stated_size(element(element(array, 0), 1), element(element(array, 0), 0));
  if (!size) throw CorruptFrame("the image's size is missing or beyond the limit");
  for (const Negatives negatives : {Negatives::none, Negatives::noise}) {
    for (const int pixel_bytes : {1, 2, 4}) {
      const ImageFormat format{*size, pixel_bytes, negatives};
      const Json& content = untagged(element(array, 1), stream2_tag::typed_array(format));
      const Json& packed = untagged(content, stream2_tag::compressed);
      if (const auto bytes = message.document.bytes(packed.is_null() ? content : element(packed, 2))) {
        return {.format = format,
                .encoding = packed.is_null() ? Encoding::raw : encoding_named(element(packed, 0)),
                .data = {*bytes, message.owner}};
      }
    }
  }
  throw CorruptFrame("the image has no little-endian integers of 8, 16 or 32 bits");
}

Frame read_frame(const Stream2Message& message, const Json& map) {
  const std::optional<std::int64_t> image_id = stated_count(field(map, "image_id"));
  if (!image_id) throw InputError("an image message has no image_id");
  const std::string& cut = message.document.fault;
  Frame frame;
  try {
    frame = read_image(message, field(map, "data"));
  } catch (const CorruptFrame& error) {
    frame.fault = cut.empty() ? error.what() : "the message cannot be read: " + cut;
  }
  frame.number = *image_id;
  return frame;
}

void read_mask(const Stream2Message& message, const Json& start, SeriesHeader& header) try {
  // The masks need not be in the images' order.
  const std::string channel =
      message.channel.empty() ? stated_text(element(field(start, "channels"), 0)) : message.channel;
  take_mask(read_image({message.document, message.owner, channel}, field(start, "pixel_mask")), header);
} catch (const CorruptFrame&) {
  return;  // the mask is absent or a stub, and is then learnt from the frames
}

/// Converts user data, which may be any CBOR, to plain JSON. Tags are dropped, byte strings become text, and
/// a string that came in pieces is joined.
Json with_bytes_as_text(const CborDocument& document, Json item) {
  if (const std::optional<ByteSpan> bytes = document.bytes(item))
    return std::string(bytes->begin(), bytes->end());
  if (item.contains("$tag")) return with_bytes_as_text(document, field(item, "$value"));
  if (!item.is_structured()) return item;
  for (Json& each : item) each = with_bytes_as_text(document, std::move(each));
  if (!item.contains("$pieces")) return item;
  std::string whole;
  for (const Json& piece : item["$pieces"]) whole += stated_text(piece);
  return whole;
}

SeriesHeader read_start(const Stream2Message& message, const Json& start) {
  SeriesHeader header{
      .detector_series_id = stated_count(field(start, "series_id")),
      .frames_expected = stated_count(field(start, "number_of_images")),
      .size = stated_size(field(start, "image_size_x"), field(start, "image_size_y")),
      .sensor = {stated_mm(field(start, "pixel_size_x")), stated_mm(field(start, "pixel_size_y")),
                 stated_mm(field(start, "sensor_thickness")), stated_text(field(start, "sensor_material"))},
      .saturation = stated_saturation(field(start, "saturation_value"))};
  read_mask(message, start, header);
  read_stated_geometry(start, "incident_wavelength", "incident_energy", header);
  std::map<std::string, StatedAxis> axes;
  for (const auto& axis : field(start, "goniometer").items())
    axes[axis.key()] = {stated_number(field(axis.value(), "start")),
                        stated_number(field(axis.value(), "increment"))};
  read_scan(axes, header);
  read_acquisition_id(start, header);
  read_user_data(with_bytes_as_text(message.document, field(start, "user_data")), header);
  return header;
}

/// The keys that braggd reads. All others are skipped, because Jungfraujoch adds long lists of its own spots
/// and reflections to each image.
bool is_wanted(const std::string& key) {
  static const std::set<std::string> wanted{"acqID",
                                            "beam_center_x",
                                            "beam_center_y",
                                            "channels",
                                            "data",
                                            "detector_distance",
                                            "detector_translation",
                                            "goniometer",
                                            "image_id",
                                            "image_size_x",
                                            "image_size_y",
                                            "incident_energy",
                                            "incident_wavelength",
                                            "number_of_images",
                                            "pixel_mask",
                                            "pixel_size_x",
                                            "pixel_size_y",
                                            "saturation_value",
                                            "sensor_material",
                                            "sensor_thickness",
                                            "series_id",
                                            "series_unique_id",
                                            "type",
                                            "user_data"};
  return wanted.contains(key);
}

std::string series_key(const Json& map) {
  if (const Json& id = field(map, "series_unique_id"); id.is_string()) return id.get<std::string>();
  if (const Json& id = field(map, "series_id"); id.is_number()) return id.dump();
  throw InputError("a message does not say which series it belongs to");
}

}  // namespace

std::optional<DetectorMessage> read_stream2(const SharedBytes& bytes, const std::string& channel) {
  const CborDocument document = read_cbor(bytes.span, is_wanted);
  const Stream2Message message{document, bytes.owner, channel};
  const Json& inside_tag = untagged(document.root, stream2_tag::self_described);
  const Json& map = inside_tag.is_null() ? document.root : inside_tag;
  const Json& type = field(map, "type");
  if (type == "image") return DetectorMessage{series_key(map), read_frame(message, map)};
  if (!document.fault.empty()) throw InputError("a message cannot be read: " + document.fault);
  if (type == "start") return DetectorMessage{series_key(map), read_start(message, map)};
  if (type == "end") return DetectorMessage{series_key(map), SeriesEnd{}};
  if (!type.is_string()) throw InputError("a message is neither Stream1 nor Stream2");
  return std::nullopt;
}

}  // namespace braggd
