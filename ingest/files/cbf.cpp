#include "ingest/files/cbf.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <map>

#include "ingest/files/imgcif.hpp"
#include "ingest/header_values.hpp"
#include "model/experiment/detector_layout.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// A miniCBF header's lines, split into lower-case words. A line's first word is its key.
class HeaderLines {
 public:
  explicit HeaderLines(std::string_view text) {
    std::vector<std::string> lines;
    boost::split(lines, boost::to_lower_copy(std::string(text)), boost::is_any_of("\r\n"));
    const auto is_blank = boost::is_any_of(" \t#=:,();\"");
    for (const std::string& line : lines) {
      std::vector<std::string> words;
      boost::split(words, boost::trim_copy_if(line, is_blank), is_blank, boost::token_compress_on);
      lines_.try_emplace(words.front(), words);
    }
  }

  /// The word at `position` of a line, counting its key as 0; empty if there is none.
  [[nodiscard]] std::string word(const std::string& key, std::size_t position = 1) const {
    const auto line = lines_.find(key);
    return line != lines_.end() && position < line->second.size() ? line->second[position] : "";
  }

  /// Returns 0 if the word is missing or is not a plausible number.
  [[nodiscard]] double number(const std::string& key, std::size_t position = 1) const {
    const std::string text = boost::trim_left_copy_if(word(key, position), boost::is_any_of("+"));
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return std::fabs(value) < implausible_magnitude ? value : 0;
  }

  /// Converts a length that the header gives in metres.
  [[nodiscard]] float millimetres(const std::string& key, std::size_t position = 1) const {
    return static_cast<float>(1000 * number(key, position));
  }

 private:
  std::map<std::string, std::vector<std::string>> lines_;
};

Sensor read_sensor(const HeaderLines& lines) {
  // As in "Pixel_size 172e-6 m x 172e-6 m" and "Silicon sensor, thickness 0.000450 m".
  Sensor sensor{lines.millimetres("pixel_size"), lines.millimetres("pixel_size", 4)};
  if (sensor.pixel_slow_mm == 0) sensor.pixel_slow_mm = sensor.pixel_fast_mm;
  for (const auto& [key, material] :
       {std::pair{"silicon", "Si"}, {"si", "Si"}, {"cdte", "CdTe"}, {"gaas", "GaAs"}}) {
    if (lines.word(key) != "sensor") continue;
    sensor.material = material;
    sensor.thickness_mm = lines.millimetres(key, 3);
  }
  // No sensor is a metre thick: such a header gives micrometres, and labels them as metres.
  constexpr float impossible_thickness_mm = 1000;
  if (sensor.thickness_mm > impossible_thickness_mm) sensor.thickness_mm /= 1e6F;
  return sensor;
}

void read_geometry(const HeaderLines& lines, SeriesHeader& header) {
  Settings& stated = header.stated;
  for (const char* key : {"phi_increment", "omega_increment", "angle_increment"}) {
    if (lines.number(key) != 0 || (!stated.oscillation_rad && !lines.word(key).empty()))
      stated.oscillation_rad = radians(lines.number(key));
  }
  if (lines.number("wavelength") > 0) stated.wavelength = lines.number("wavelength");
  if (lines.word("oscillation_axis", 2) == "+slow") stated.rotation_axis = Vec3{0, 1, 0};
  if (const double share = lines.number("polarization"); share > 0 && share <= 1) stated.polarisation = share;
  if (lines.number("detector_distance") > 0) stated.distance_mm = lines.millimetres("detector_distance");
  take_beam_centre(lines.number("beam_xy"), lines.number("beam_xy", 2), header);
  take_two_theta(lines.number("detector_2theta"), header);
  require_two_theta_axis(header);
}

/// The PILATUS 12M at Diamond's I23 is half a cylinder of 24 rows, although its header reads like a flat
/// detector's. The header's beam centre and distance say how far the cylinder is from its ideal place. The
/// dimensions are those with which dxtbx models it.
void take_pilatus_12m(SeriesHeader& header) {
  constexpr int rows = 24, row_width = 2463, row_height = 195, row_pitch = 212;  // the last three in pixels
  constexpr float pixel_mm = 0.172F, radius_mm = 250;
  constexpr PixelPosition ideal_beam{1075, 2594}, corner_to_radius_mm{184.9F, 16.8F};
  constexpr double first_row_deg = -8.2485, row_pitch_deg = 8.344;
  Settings& stated = header.stated;
  if (!stated.beam_centre) return;
  const Vec3 centre_mm{pixel_mm * (ideal_beam.x - stated.beam_centre->x),
                       pixel_mm * (ideal_beam.y - stated.beam_centre->y), stated.distance_mm.value_or(0)};
  DetectorLayout layout{.pixel_fast_mm = pixel_mm, .pixel_slow_mm = pixel_mm};
  for (int row = 0; row < rows; ++row) {
    const Vec3 fast{1, 0, 0};
    const Vec3 slow = rotation(-fast, radians(first_row_deg + row * row_pitch_deg)) * Vec3{0, 0, 1};
    layout.panels.push_back({fmt::format("row{}", row),
                             {0, row * row_pitch, row_width - 1, row * row_pitch + row_height - 1},
                             {centre_mm + cross(fast, slow) * radius_mm - fast * corner_to_radius_mm.x -
                                  slow * corner_to_radius_mm.y,
                              fast, slow}});
  }
  stated = overlay(stated, {.layout = std::make_shared<const DetectorLayout>(std::move(layout))});
}

ImageSize read_size(const HeaderLines& lines) {
  const auto width = static_cast<std::int64_t>(lines.number("x-binary-size-fastest-dimension"));
  const auto height = static_cast<std::int64_t>(lines.number("x-binary-size-second-dimension"));
  if (!is_plausible_size(width, height))
    throw InputError(
        "the image's size is missing or beyond the limit; check the header's X-Binary-Size lines");
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace

CbfImage parse_cbf(const SharedBytes& file) {
  constexpr std::string_view data_marker = "\x0C\x1A\x04\xD5";
  const std::string_view content(reinterpret_cast<const char*>(file.span.data()), file.span.size());
  constexpr std::size_t longest_header = 1 << 20;  // bytes; real headers have a few thousand
  const std::size_t marker = content.substr(0, longest_header).find(data_marker);
  if (marker == std::string_view::npos)
    throw InputError("this is neither a CBF image nor an HDF5 file; give an NXmx master file, or CBF files");
  if (!boost::icontains(content.substr(0, marker), "x-CBF_BYTE_OFFSET")) {
    throw InputError(
        "only CBF's byte-offset compression is supported; convert the file, as with CBFlib's cif2cbf");
  }
  const HeaderLines lines(content.substr(0, marker));
  const ImageSize size = read_size(lines);
  ByteSpan data = file.span.subspan(marker + data_marker.size());
  if (const double stated = lines.number("x-binary-size"); stated > 0) {
    data = data.first(std::min(data.size(), static_cast<std::size_t>(stated)));
  }

  if (data.size() < size.pixels()) throw InputError("the file is cut short; copy it again once it is whole");
  CbfImage image{
      {.size = size, .sensor = read_sensor(lines), .start_angle_rad = radians(lines.number("start_angle"))},
      {.format = {size, 4}, .encoding = Encoding::byte_offset, .data = {data, file.owner}}};
  constexpr double highest_saturation = 4e9;  // counts; fits in 32 bits
  if (const double cutoff = lines.number("count_cutoff"); cutoff >= 1)
    image.header.saturation = std::min(cutoff, highest_saturation);
  read_geometry(lines, image.header);
  read_imgcif(content.substr(0, marker), image.header);
  if (lines.word("detector", 2).starts_with("12m")) take_pilatus_12m(image.header);
  return image;
}

}  // namespace braggd
