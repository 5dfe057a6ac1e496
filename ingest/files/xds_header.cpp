#include "ingest/files/xds_header.hpp"

#include <charconv>
#include <cmath>

namespace braggd {
namespace {

constexpr std::string_view xds_blanks = " \t\r";
/// No number in a real header comes near this, and all below it fit an int.
constexpr double implausible_xds_number = 1e8;

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(xds_blanks), text.size()));
  return text.substr(0, text.find_last_not_of(xds_blanks) + 1);
}

/// XDS allows any right-handed frame. This half turn about the beam takes the usual one to NeXus's.
Vec3 from_xds_frame(Vec3 v) { return {-v.x, -v.y, v.z}; }

}  // namespace

std::optional<double> take_xds_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

void XdsHeader::add_line(std::string_view line) {
  // A keyword is the word before an equals sign, and its value runs up to the next keyword.
  const auto keyword_start = [&](std::size_t equals) {
    return equals == std::string_view::npos ? line.size() : line.find_last_of(" \t!=", equals - 1) + 1;
  };
  Keywords* keywords = &common_;
  for (std::size_t equals = line.find('=', 1); equals != std::string_view::npos;) {
    const std::size_t start = keyword_start(equals);
    const std::size_t next = line.find('=', equals + 1);
    const std::string keyword(line.substr(start, equals - start));
    std::string_view value = without_blanks(line.substr(equals + 1, keyword_start(next) - equals - 1));
    if (keyword != "ISET") {
      keywords->try_emplace(keyword, value);
    } else if (const double set = take_xds_number(value).value_or(0);
               std::fabs(set) < implausible_xds_number) {
      keywords = &by_set_[static_cast<int>(set)];
    }
    equals = next;
  }
}

XdsHeader XdsHeader::of_set(int set) const {
  XdsHeader header;
  if (const auto own = by_set_.find(set); own != by_set_.end()) header.common_ = own->second;
  header.common_.insert(common_.begin(), common_.end());
  return header;
}

std::string_view XdsHeader::text(const std::string& keyword) const {
  const auto found = common_.find(keyword);
  return found == common_.end() ? std::string_view() : found->second;
}

std::vector<double> XdsHeader::numbers(const std::string& keyword, std::size_t count) const {
  std::vector<double> values;
  for (std::string_view rest = text(keyword); values.size() < count;) {
    const std::optional<double> value = take_xds_number(rest);
    if (!value || std::fabs(*value) > implausible_xds_number) return {};
    values.push_back(*value);
  }
  return values;
}

std::optional<double> XdsHeader::number(const std::string& keyword) const {
  const std::vector<double> values = numbers(keyword, 1);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<Vec3> XdsHeader::vector(const std::string& keyword) const {
  const std::vector<double> values = numbers(keyword, 3);
  if (values.empty()) return std::nullopt;
  return from_xds_frame(
      {static_cast<float>(values[0]), static_cast<float>(values[1]), static_cast<float>(values[2])});
}

std::optional<Vec3> XdsHeader::direction(const std::string& keyword) const {
  const std::optional<Vec3> given = vector(keyword);
  return given && std::isnormal(dot(*given, *given)) ? std::optional(unit(*given)) : std::nullopt;
}

Geometry XdsHeader::geometry() const {
  const auto value_of = [&](const char* keyword) { return static_cast<float>(number(keyword).value_or(0)); };
  Geometry geometry{.wavelength = std::max(value_of("X-RAY_WAVELENGTH"), 0.0F)};
  geometry.beam = direction("INCIDENT_BEAM_DIRECTION").value_or(geometry.beam);
  Detector& detector = geometry.detector;
  detector = {.width = static_cast<int>(value_of("NX")),
              .height = static_cast<int>(value_of("NY")),
              .pixel_fast_mm = value_of("QX"),
              .pixel_slow_mm = value_of("QY"),
              .thickness_mm = value_of("SENSOR_THICKNESS"),
              .attenuation_per_mm = value_of("SILICON")};
  detector.pose.fast = direction("DIRECTION_OF_DETECTOR_X-AXIS").value_or(detector.pose.fast);
  detector.pose.slow = direction("DIRECTION_OF_DETECTOR_Y-AXIS").value_or(detector.pose.slow);
  // ORGX and ORGY mark the point nearest the crystal, and put the first pixel's centre at (1, 1).
  detector.pose.origin_mm = normal(detector) * value_of("DETECTOR_DISTANCE") -
                            detector.pose.fast * ((value_of("ORGX") - 0.5F) * detector.pixel_fast_mm) -
                            detector.pose.slow * ((value_of("ORGY") - 0.5F) * detector.pixel_slow_mm);
  return geometry;
}

Goniometer XdsHeader::goniometer() const {
  const double step_rad = radians(number("OSCILLATION_RANGE").value_or(0));
  // XDS counts frames from 1.
  return {.axis = direction("ROTATION_AXIS").value_or(default_rotation_axis),
          .start_rad = radians(number("STARTING_ANGLE").value_or(0)) -
                       (number("STARTING_FRAME").value_or(1) - 1) * step_rad,
          .step_rad = step_rad};
}

std::optional<Mat3> XdsHeader::crystal_axes() const {
  const auto a = vector("UNIT_CELL_A-AXIS"), b = vector("UNIT_CELL_B-AXIS"), c = vector("UNIT_CELL_C-AXIS");
  return a && b && c ? std::optional(Mat3{*a, *b, *c}) : std::nullopt;
}

}  // namespace braggd
