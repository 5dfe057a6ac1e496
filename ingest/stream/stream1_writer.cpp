#include "ingest/stream/outgoing.hpp"
#include "ingest/stream/stream1.hpp"

namespace braggd {
namespace {

SharedBytes as_part(const Json& json) {
  const std::string text = to_text(json);
  return share({text.begin(), text.end()});
}

Json configuration(const SeriesHeader& header) {
  const ImageSize size = header.size.value_or(ImageSize{});
  Json config = position_fields(header);
  const Json distance = config["detector_translation"][2];
  config.update({{"detector_distance", distance},
                 {"nimages", header.frames_expected.value_or(0)},
                 {"ntrigger", 1},
                 {"x_pixels_in_detector", size.width},
                 {"y_pixels_in_detector", size.height},
                 {"x_pixel_size", header.sensor.pixel_fast_mm / 1000.0},
                 {"y_pixel_size", header.sensor.pixel_slow_mm / 1000.0},
                 {"sensor_thickness", header.sensor.thickness_mm / 1000.0},
                 {"sensor_material", header.sensor.material},
                 {"wavelength", header.stated.wavelength.value_or(0)},
                 {"omega_start", degrees(header.start_angle_rad)},
                 {"omega_increment", degrees(header.stated.oscillation_rad.value_or(0))}});
  if (header.saturation) config["countrate_correction_count_cutoff"] = *header.saturation;
  return config;
}

void add_array(std::vector<SharedBytes>& parts, const char* htype, const char* type, ImageSize size,
               SharedBytes data) {
  parts.push_back(as_part({{"htype", htype}, {"shape", {size.width, size.height}}, {"type", type}}));
  parts.push_back(std::move(data));
}

SharedBytes floats(std::size_t count, float value) {
  const auto owner = std::make_shared<const std::vector<float>>(count, value);
  return {{reinterpret_cast<const std::uint8_t*>(owner->data()), count * sizeof(float)}, owner};
}

/// Stream1 sends a mask only together with a flat field and a count-rate table, so neutral ones are made up.
std::vector<SharedBytes> header_parts(const SeriesHeader& header, std::uint32_t series) {
  std::vector parts{
      as_part(
          {{"htype", "dheader-1.0"}, {"series", series}, {"header_detail", header.mask ? "all" : "basic"}}),
      as_part(configuration(header))};
  if (header.mask) {
    const ImageSize size = header.mask->size;
    add_array(parts, "dflatfield-1.0", "float32", size, floats(size.pixels(), 1));
    add_array(parts, "dpixelmask-1.0", "uint32", size, mask_image(*header.mask).data);
    add_array(parts, "dcountrate_table-1.0", "float32", {2, 1}, floats(2, 0));
  }
  if (const Json appendix = user_data_for(header); !appendix.is_null()) parts.push_back(as_part(appendix));
  return parts;
}

std::vector<SharedBytes> image_parts(const Frame& frame, std::uint32_t series) {
  const Frame image = compressed_or_empty(frame);
  const std::string bits = std::to_string(8 * image.format.pixel_bytes);
  return {as_part({{"htype", "dimage-1.0"}, {"series", series}, {"frame", frame.number}, {"hash", ""}}),
          as_part({{"htype", "dimage_d-1.0"},
                   {"shape", {image.format.size.width, image.format.size.height}},
                   {"type", (image.format.negatives == Negatives::none ? "uint" : "int") + bits},
                   {"encoding", "bs" + bits + "-lz4<"},
                   {"size", image.data.span.size()}}),
          image.data,
          as_part({{"htype", "dconfig-1.0"}, {"start_time", 0}, {"stop_time", 0}, {"real_time", 0}})};
}

}  // namespace

std::vector<SharedBytes> write_stream1(const DetectorMessage& message) {
  // Stream1 identifies a series by a number: here the top 31 bits of the key's hash, which fit a signed
  // integer.
  const auto series = static_cast<std::uint32_t>(std::hash<std::string>{}(message.series_key) >> 33);
  if (const auto* header = std::get_if<SeriesHeader>(&message.content)) return header_parts(*header, series);
  if (const auto* frame = std::get_if<Frame>(&message.content)) return image_parts(*frame, series);
  return {as_part({{"htype", "dseries_end-1.0"}, {"series", series}})};
}

}  // namespace braggd
