#include <map>

#include "codec/decode.hpp"
#include "ingest/json_values.hpp"
#include "ingest/settings_reader.hpp"
#include "ingest/stream/stated_values.hpp"
#include "ingest/stream/stream1.hpp"

namespace braggd {
namespace {

using Parts = std::span<const SharedBytes>;

/// Null if there is no such part, or if it is not JSON.
Json json_part(Parts parts, std::size_t place) {
  return place < parts.size() ? json_values::parse_or_null(parts[place].span) : Json();
}

Encoding stream1_encoding(const std::string& name, int pixel_bytes) {
  if (name.empty() || name == "<") return Encoding::raw;
  if (name == "lz4<") return Encoding::bare_lz4;
  const std::string shuffle = "bs" + std::to_string(8 * pixel_bytes);
  if (name == shuffle + "-lz4<") return Encoding::bitshuffle_lz4;
  if (name == shuffle + "-zstd<") return Encoding::bitshuffle_zstd;
  constexpr std::size_t most_quoted = 40;  // characters; more than any real encoding's name
  throw CorruptFrame("the encoding " + name.substr(0, most_quoted) +
                     " is not supported, or does not suit the pixels' type");
}

/// An image takes two parts: a JSON description at `place`, and then the pixel data.
Frame image_at(Parts parts, std::size_t place) {
  static const std::map<std::string, int> widths{{"uint8", 1}, {"uint16", 2}, {"uint32", 4},
                                                 {"int8", 1},  {"int16", 2},  {"int32", 4}};
  if (place + 1 >= parts.size()) throw CorruptFrame("the message has no image");
  const Json described = json_part(parts, place);
  const Json& shape = field(described, "shape");
  const std::optional<ImageSize> size = stated_size(element(shape, 0), element(shape, 1));
  if (!size) throw CorruptFrame("the image's size is missing or beyond the limit");
  const std::string type = stated_text(field(described, "type"));
  if (!widths.contains(type)) throw CorruptFrame("the image has no integers of 8, 16 or 32 bits");
  return {.format = {*size, widths.at(type), type.front() == 'u' ? Negatives::none : Negatives::noise},
          .encoding = stream1_encoding(stated_text(field(described, "encoding")), widths.at(type)),
          .data = parts[place + 1]};
}

Frame stream1_frame(const Json& first, Parts parts) {
  const std::optional<std::int64_t> number = stated_count(field(first, "frame"));
  if (!number) throw InputError("an image message has no frame number");
  try {
    Frame frame = image_at(parts, 1);
    frame.number = *number;
    return frame;
  } catch (const CorruptFrame& error) {
    return {.number = *number, .fault = error.what()};
  }
}

SeriesHeader header_from(const Json& config) {
  SeriesHeader header{
      .size = stated_size(field(config, "x_pixels_in_detector"), field(config, "y_pixels_in_detector")),
      .sensor = {stated_mm(field(config, "x_pixel_size")), stated_mm(field(config, "y_pixel_size")),
                 stated_mm(field(config, "sensor_thickness")), stated_text(field(config, "sensor_material"))},
      .saturation = stated_saturation(field(config, "countrate_correction_count_cutoff"))};
  read_stated_geometry(config, "wavelength", "photon_energy", header);
  take_frame_count(stated_number(field(config, "nimages")), stated_number(field(config, "ntrigger")), header);
  std::map<std::string, StatedAxis> axes;
  for (const std::string name : {"chi", "kappa", "omega", "phi", "two_theta"}) {
    axes[name] = {stated_number(field(config, (name + "_start").c_str())),
                  stated_number(field(config, (name + "_increment").c_str()))};
  }
  read_scan(axes, header);
  take_orientation(json_values::any_numbers(field(config, "detector_orientation")), header);
  return header;
}

void read_mask_at(Parts parts, std::size_t place, SeriesHeader& header) try {
  take_mask(image_at(parts, place), header);
} catch (const CorruptFrame&) {
  return;  // the mask is then learnt from the frames
}

/// After the configuration come the arrays, each of two parts, and then the appendix.
SeriesHeader stream1_header(const Json& first, Parts parts) {
  const bool configured = field(first, "header_detail") != "none";
  SeriesHeader header = header_from(configured ? json_part(parts, 1) : Json());
  header.detector_series_id = stated_count(field(first, "series"));
  read_acquisition_id(first, header);
  for (std::size_t place = configured ? 2 : 1; place < parts.size(); place += 2) {
    const ByteSpan bytes = parts[place].span;
    if (place + 1 == parts.size()) {
      read_user_data(std::string(bytes.begin(), bytes.end()), header);
    } else if (field(json_part(parts, place), "htype") == "dpixelmask-1.0" && !header.mask) {
      read_mask_at(parts, place, header);
    }
  }
  return header;
}

}  // namespace

std::optional<DetectorMessage> read_stream1(std::span<const SharedBytes> parts) {
  constexpr std::size_t most_parts = 32;  // a full header with an appendix has 9
  if (parts.size() > most_parts) throw InputError("a message has more than 32 parts");
  const Json first = json_part(parts, 0);
  const std::string type = stated_text(field(first, "htype"));
  const Json& series = field(first, "series");
  if (type.empty() || !series.is_number()) throw InputError("a Stream1 message has no htype, or no series");
  if (type.starts_with("dheader-")) return DetectorMessage{series.dump(), stream1_header(first, parts)};
  if (type.starts_with("dimage-")) return DetectorMessage{series.dump(), stream1_frame(first, parts)};
  if (type.starts_with("dseries_end-")) return DetectorMessage{series.dump(), SeriesEnd{}};
  return std::nullopt;
}

}  // namespace braggd
