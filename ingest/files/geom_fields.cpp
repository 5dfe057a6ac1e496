#include "ingest/files/geom_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <sstream>

#include "ingest/header_values.hpp"
#include "ingest/json_values.hpp"

namespace braggd {
namespace {

GeomFields& fields_named(const std::string& name, const GeomFields& inherited,
                         std::vector<GeomFields>& list) {
  if (const auto known = std::ranges::find(list, name, &GeomFields::name); known != list.end()) return *known;
  if (list.size() == most_panels)
    throw InputError(fmt::format("it has more than {} panels or bad regions", most_panels));
  return list.emplace_back(GeomFields{name, inherited.values});
}

bool places_a_panel(const std::string& key) {
  constexpr std::array keys{"clen",   "coffset", "corner_x", "corner_y", "fs", "max_fs",
                            "max_ss", "min_fs",  "min_ss",   "res",      "ss"};
  return std::ranges::count(keys, key) > 0;
}

}  // namespace

void GeomFields::refuse(const std::string& key, const std::string& why) const {
  throw InputError(
      fmt::format("{}/{}: {}", json_values::excerpt(name), key, has(key) ? why : "it is missing"));
}

double GeomFields::number(const std::string& key, const std::map<std::string, double>& units) const {
  const std::string typed = text(key);
  char* end = nullptr;
  const double value = std::strtod(typed.c_str(), &end);
  const auto unit = units.find(boost::trim_copy(std::string(end)));
  if (end == typed.c_str() || unit == units.end() ||
      !(std::fabs(value * unit->second) < implausible_magnitude))
    refuse(key, "expected a number, not '" + json_values::excerpt(typed) + "'");
  return value * unit->second;
}

std::pair<std::string, double> GeomFields::path(const std::string& key,
                                                const std::map<std::string, double>& units) const {
  std::string dataset, unit;
  std::istringstream(text(key)) >> dataset >> unit;
  if (!units.contains(unit)) refuse(key, "the unit is not known");
  return {dataset, units.at(unit)};
}

int GeomFields::pixel(const std::string& key) const {
  const double value = number(key);
  if (value < 0 || value >= max_image_edge) refuse(key, "it lies outside any image");
  return static_cast<int>(value);
}

std::uint32_t GeomFields::bits(const std::string& key) const {
  return has(key) ? static_cast<std::uint32_t>(std::llround(number(key))) : 0;
}

Vec3 GeomFields::direction(const std::string& key) const {
  std::array<float, 3> parts{};
  const std::string typed = boost::erase_all_copy(text(key), " ");
  for (std::size_t start = 0, letter = 0; start < typed.size() || start == 0; start = letter + 1) {
    letter = typed.find_first_of("xyz", start);
    if (letter == std::string::npos) refuse(key, "expected a direction, such as -0.01x +1.0y");
    std::string factor = typed.substr(start, letter - start);
    if (factor.find_first_not_of("+-") == std::string::npos) factor += '1';
    parts.at(typed[letter] - 'x') = static_cast<float>(GeomFields{name, {{key, factor}}}.number(key));
  }
  return {parts[0], parts[1], parts[2]};
}

GeomFile split_geom(std::string_view text) {
  GeomFile file;
  GeomFields whole;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    line = boost::trim_copy(line.substr(0, line.find(';')));
    const std::size_t equals = line.find('=');
    if (line.empty()) continue;
    if (equals == std::string::npos)
      throw InputError("expected a CrystFEL geometry's key = value, not '" + json_values::excerpt(line) +
                       "'");
    const std::string left = boost::trim_copy(line.substr(0, equals));
    const std::size_t slash = left.find('/');
    const std::string key = left.substr(slash + 1);
    const bool is_bad_region = slash != std::string::npos && left.starts_with("bad");
    // A key of the whole file is a default for the panels that follow it.
    GeomFields& owner = slash == std::string::npos ? whole
                        : is_bad_region            ? fields_named(left.substr(0, slash), {}, file.bad_regions)
                                                   : fields_named(left.substr(0, slash), whole, file.panels);
    owner.values[key] = boost::trim_copy(line.substr(equals + 1));
    if (is_bad_region || !places_a_panel(key)) file.other_lines += line + '\n';
  }
  if (file.panels.empty())
    throw InputError("it has no panels; give a CrystFEL .geom, a DIALS .expt or a results.h5");
  for (GeomFields& panel : file.panels) panel.values.insert(whole.values.begin(), whole.values.end());
  return file;
}

}  // namespace braggd
