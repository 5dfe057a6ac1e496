#include "ingest/settings_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <climits>
#include <gemmi/symmetry.hpp>
#include <regex>

#include "ingest/json_values.hpp"
#include "ingest/nearest_name.hpp"

namespace braggd {
namespace {

using namespace json_values;

Mode mode(const Json& value) {
  const auto* found = std::ranges::find(mode_names, boost::to_lower_copy(boost::trim_copy(text(value))));
  if (found == mode_names.end()) throw InputError("expected stills, grid or rotation");
  return static_cast<Mode>(found - mode_names.begin());
}

std::vector<double> coordinates(const Json& value) {
  return numbers(value, any_numbers(value).size() == 3 ? 3 : 2);
}

/// A grid's steps. One number may stand for both, so "12,5" could be 12.5, or 12 and 5, and is refused.
/// "10,20" is two numbers, since nobody ends a decimal with 0.
std::vector<double> steps(const Json& value) {
  static const std::regex two_readings(R"( ?-?\d+,\d*[1-9] ?)");
  const std::vector<double> found = any_numbers(value);
  if (value.is_string() && found.size() == 2 && found[0] != found[1] &&
      std::regex_match(text(value), two_readings))
    throw InputError("this could be one number or two; write a decimal point, or a list");
  return found.size() == 1 ? std::vector(2, found[0]) : coordinates(value);
}

/// Parses a map that was given as JSON text. Any other value is returned unchanged.
Json unwrapped(const Json& value) {
  const Json parsed = value.is_string() ? parse_or_null(value.get_ref<const std::string&>()) : Json();
  return parsed.is_object() ? parsed : value;
}

bool typed_flag(const Json& value) {
  return flag(value == "true" || value == "false" ? Json(value == "true") : value);
}

Grid grid(const Json& value) {
  constexpr std::int64_t most_boxes = 1000000;  // bounds the memory of a grid's maps
  Grid read;
  if (value.is_object()) {
    allow_only(value, {"columns", "rows", "snake", "vertical", "step_um", "origin_um", "omega", "pair_with"});
    read = {read_field(value, "columns", count), read_field(value, "rows", count)};
    const auto take = [&](const char* key, auto& to, auto reader) {
      if (!field(value, key).is_null()) to = read_field(value, key, reader);
    };
    take("snake", read.snake, typed_flag);
    take("vertical", read.vertical, typed_flag);
    take("step_um", read.step_um, steps);
    take("origin_um", read.origin_um, coordinates);
    take("omega", read.omega_deg, [](const Json& v) { return numbers(v, 1)[0]; });
    take("pair_with", read.pair_with,
         [](const Json& v) { return v.is_number_integer() ? v.dump() : text(v); });
  } else {
    const std::vector<double> size = numbers(value, 2);
    read = {count(size[0]), count(size[1])};
  }
  if (read.boxes() > most_boxes) throw InputError(fmt::format("expected at most {} boxes", most_boxes));
  return read;
}

Grids grids(const Json& value) {
  constexpr std::size_t most_grids = 64;  // in one series; far more than any scan uses
  if (!element(value, 0).is_object()) return {grid(value)};
  if (value.size() > most_grids) throw InputError(fmt::format("expected at most {} grids", most_grids));
  Grids all(value.size());
  std::ranges::transform(value, all.begin(), grid);
  return all;
}

/// A map, or text such as "5:0,45,90".
Wedges wedges(const Json& value) {
  if (value.is_string()) {
    const auto& typed = value.get_ref<const std::string&>();
    const std::size_t colon = typed.find(':');
    if (colon == std::string::npos) throw InputError("expected frames and starting angles, as in 5:0,45,90");
    return wedges({{"frames", typed.substr(0, colon)}, {"starts_deg", typed.substr(colon + 1)}});
  }
  allow_only(value, {"frames", "starts_deg"});
  std::vector<double> starts = read_field(value, "starts_deg", [](const Json& v) {
    return numbers(v, std::max<std::size_t>(any_numbers(v).size(), 1));
  });
  std::ranges::transform(starts, starts.begin(), radians);
  return {read_field(value, "frames", count), std::move(starts)};
}

Cell cell(const Json& value) {
  Cell read{};
  std::ranges::copy(numbers(value, read.size()), read.begin());
  const auto [a, b, c, alpha, beta, gamma] = read;
  const double angles = alpha + beta + gamma;
  constexpr int shortest_edge_angstrom = 2, longest_edge_angstrom = 3000;  // from a metal to a large virus
  if (std::min({a, b, c}) < shortest_edge_angstrom || std::max({a, b, c}) > longest_edge_angstrom)
    throw InputError("expected edges from 2 to 3000 angstrom");
  // A cell has no volume if its angles add up to 360°, or if one angle is the sum of the other two.
  constexpr int margin_deg = 1;
  if (angles > 360 - margin_deg || 2 * std::max({alpha, beta, gamma}) > angles - margin_deg)
    throw InputError("these angles make no cell");
  return read;
}

/// The standard symbol of a space group, however it was spelt. For a rhombohedral group, the symbol names the
/// setting (:H or :R) only if the user did; otherwise the cell decides.
std::string space_group(const Json& value) {
  const std::string typed = value.is_number_integer() ? value.dump() : text(value);
  std::string name = boost::trim_copy(typed);
  std::erase_if(name, boost::is_any_of("()_"));
  constexpr std::size_t longest_symbol = 32;  // characters; longer text is not shown to gemmi
  const bool may_be_one =
      name.size() < longest_symbol && name.find_first_of("123456789") != std::string::npos;
  const gemmi::SpaceGroup* group = may_be_one ? gemmi::find_spacegroup_by_name(name) : nullptr;
  if (group == nullptr)
    throw InputError("'" + typed + "' is not a space group; give one such as P43212 or 96");
  return name.find(':') == std::string::npos ? group->hm : group->xhm();
}

PixelPosition position(const Json& value) {
  const std::vector<double> xy = numbers(value, 2);
  return {static_cast<float>(xy[0]), static_cast<float>(xy[1])};
}

std::string sensor_material(const Json& value) {
  for (const char* known : {"Si", "CdTe", "GaAs"}) {
    if (boost::iequals(text(value), known)) return known;
  }
  throw InputError("expected Si, CdTe or GaAs");
}

constexpr double thickest_set_sensor_mm = 10;  // refuses a value in micrometres

/// The range of the setting `distance`. It is wider than any beamline's, and refuses most values in metres.
constexpr double least_set_distance_mm = 1, most_set_distance_mm = 100000;

constexpr double finest_set_d = 0.2, coarsest_set_d = 10000;  // angstrom; wider than any crystal's data
constexpr double highest_set_id = 1e12;                       // the bound on any number in a setting

/// One file's name, or a list of names. The files are not opened here.
std::vector<ReferenceFile> reference_files(const Json& value) {
  constexpr std::size_t most_files = 16;  // a few models, their data and their flags
  if (value.size() > most_files) throw InputError(fmt::format("expected at most {} files", most_files));
  std::vector<ReferenceFile> files;
  for (const Json& each : value.is_array() ? value : Json::array({value}))
    files.push_back({text(each, PATH_MAX)});
  return files;
}

/// Text such as "phi:-1,0,0 kappa:-0.914,0.279,-0.297 omega:-1,0,0", or a list of such axes.
std::vector<NamedAxis> goniometer_axes(const Json& value) {
  static const std::regex one_axis(R"(([A-Za-z_]+) ?: ?([^A-Za-z_;]+))");
  constexpr std::size_t most_axes = 8;
  std::string typed;
  for (const Json& each : value.is_array() ? value : Json::array({value})) typed += text(each) + " ";
  typed = text(typed);  // which bounds its length
  std::vector<NamedAxis> axes;
  for (std::sregex_iterator axis(typed.begin(), typed.end(), one_axis); axis != std::sregex_iterator();
       ++axis)
    axes.push_back({boost::erase_all_copy(boost::to_lower_copy(axis->str(1)), "_"),
                    direction(boost::trim_copy_if(axis->str(2), boost::is_any_of(", ")))});
  if (axes.empty() || axes.size() > most_axes)
    throw InputError("expected axes from the sample outwards, as in phi:-1,0,0 kappa:0,0,1 omega:-1,0,0");
  return axes;
}

/// A number of states, or the name of a file, which is not opened here.
void take_split(Settings& settings, const Json& value) {
  if (any_numbers(value).empty()) {
    settings.split_file = text(value, PATH_MAX);
    return;
  }
  Split split;
  number_within(value, 2, Split::most_states);
  for (int state = 0; state < count(value); ++state) split.states.push_back(std::to_string(state));
  settings.split = std::make_shared<const Split>(std::move(split));
}

std::string metadata(const Json& value) {
  constexpr std::size_t most_bytes = 16384;  // it is repeated in every progress message
  std::string whole = to_text(unwrapped(value));
  if (!whole.starts_with('{') || whole.size() > most_bytes)
    throw InputError("expected a JSON object of 16 KiB at most");
  return whole;
}

bool ranks_by_quality(const Json& value) {
  if (value != "spots" && value != "quality") throw InputError("expected spots or quality");
  return value == "quality";
}

using Setter = void (*)(Settings&, const Json&);

constexpr std::array<std::pair<std::string_view, Setter>, 35> setters{{
    {"wedges", [](Settings& s, const Json& v) { s.wedges = wedges(unwrapped(v)); }},
    {"cell", [](Settings& s, const Json& v) { s.cell = cell(v); }},
    {"space_group", [](Settings& s, const Json& v) { s.space_group = space_group(v); }},
    {"mode", [](Settings& s, const Json& v) { s.mode = mode(v); }},
    {"grid", [](Settings& s, const Json& v) { s.grid = grids(unwrapped(v)); }},
    {"oscillation",
     [](Settings& s, const Json& v) { s.oscillation_rad = radians(number_within(v, -180, 180)); }},
    {"wavelength", [](Settings& s, const Json& v) { s.wavelength = wavelength(v); }},
    {"detector_pose", [](Settings& s, const Json& v) { s.detector_pose = pose(unwrapped(v)); }},
    {"beam_centre", [](Settings& s, const Json& v) { s.beam_centre = position(v); }},
    {"distance",
     [](Settings& s, const Json& v) {
       s.distance_mm = number_within(v, least_set_distance_mm, most_set_distance_mm);
     }},
    {"pixel_size", [](Settings& s, const Json& v) { s.pixel_mm = pixel_size_mm(v); }},
    {"sensor_material", [](Settings& s, const Json& v) { s.sensor_material = sensor_material(v); }},
    {"sensor_thickness",
     [](Settings& s, const Json& v) { s.sensor_thickness_mm = number_within(v, 0, thickest_set_sensor_mm); }},
    {"rotation_axis", [](Settings& s, const Json& v) { s.rotation_axis = direction(v); }},
    {"goniometer", [](Settings& s, const Json& v) { s.goniometer = goniometer_axes(v); }},
    {"two_theta_axis", [](Settings& s, const Json& v) { s.two_theta_axis = direction(v); }},
    {"poni_rotations", [](Settings& s, const Json& v) { s.poni_rotations_rad = json_values::vector(v); }},
    {"geometry", [](Settings& s, const Json& v) { s.geometry_file = text(v, PATH_MAX); }},
    {"polarisation", [](Settings& s, const Json& v) { s.polarisation = number_within(v, 0, 1); }},
    {"group", [](Settings& s, const Json& v) { s.group = boost::trim_copy(text(v)); }},
    {"folder", [](Settings& s, const Json& v) { s.folder = text(v); }},
    {"image_file", [](Settings& s, const Json& v) { s.image_file = text(v, PATH_MAX); }},
    {"anomalous", [](Settings& s, const Json& v) { s.anomalous = typed_flag(v); }},
    {"cell_is_hint", [](Settings& s, const Json& v) { s.cell_is_hint = typed_flag(v); }},
    {"reference", [](Settings& s, const Json& v) { s.references = reference_files(v); }},
    {"d_min", [](Settings& s, const Json& v) { s.d_min = number_within(v, finest_set_d, coarsest_set_d); }},
    {"d_max", [](Settings& s, const Json& v) { s.d_max = number_within(v, finest_set_d, coarsest_set_d); }},
    {"keep_all", [](Settings& s, const Json& v) { s.keep_all = typed_flag(v); }},
    {"data_collection_id",
     [](Settings& s, const Json& v) {
       s.data_collection_id = std::llround(number_within(v, 1, highest_set_id));
     }},
    {"split", take_split},
    {"cluster", [](Settings& s, const Json& v) { s.cluster = count(v); }},
    {"metadata", [](Settings& s, const Json& v) { s.metadata = metadata(v); }},
    {"rank_by", [](Settings& s, const Json& v) { s.ranks_by_quality = ranks_by_quality(v); }},
    {"strategy", [](Settings& s, const Json& v) { s.wants_strategy = typed_flag(v); }},
    {"tag", [](Settings& s, const Json& v) { s.tag = text(v); }},
}};

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  for (const auto& [name, setter] : setters) names.emplace_back(name);
  for (const ThresholdKey& key : threshold_keys) names.emplace_back(key.name);
  return names;
}

/// Searches for the key `braggd`. Other programs wrap the user's text in maps of their own, as Jungfraujoch
/// does under `user`. Their other strings, such as file names, may mention braggd by chance. So a string that
/// mentions braggd but is not JSON draws a complaint only if it is the user's own text, or contains a brace.
void search_user_data(const Json& item, bool is_users_own, int depth, SeriesHeader& header) {
  constexpr int deepest = 8;  // JSON text below this level is not parsed, which bounds the recursion
  if (item.is_string() && boost::icontains(item.get_ref<const std::string&>(), "braggd")) {
    const auto& typed = item.get_ref<const std::string&>();
    if (const Json parsed = parse_or_null(typed); !parsed.is_null() && depth < deepest)
      return search_user_data(parsed, is_users_own, depth + 1, header);
    if (is_users_own || typed.find('{') != std::string::npos)
      header.bad_settings.emplace_back(
          "braggd: the user data mention it, but are not JSON. Look for NaN, single quotes, a trailing "
          "comma, or "
          "text that is not UTF-8");
  }
  if (!item.is_structured()) return;
  for (const auto& entry : item.items()) {
    if (entry.key() == "braggd") {
      header.take(read_settings(unwrapped(entry.value())));
    } else if (boost::iequals(boost::trim_copy(entry.key()), "braggd")) {
      header.bad_settings.push_back(excerpt(entry.key()) + ": the key must be spelt braggd");
    } else {
      search_user_data(entry.value(), entry.key() == "user", depth + 1, header);
    }
  }
}

}  // namespace

void apply_setting(Settings& settings, std::string_view key, const Json& value) {
  const auto* setter = std::ranges::find(setters, key, &std::pair<std::string_view, Setter>::first);
  const auto* threshold = std::ranges::find(threshold_keys, key, &ThresholdKey::name);
  try {
    if (setter != setters.end()) return setter->second(settings, value);
    if (threshold == threshold_keys.end())
      throw InputError("there is no such setting" + suggestion(excerpt(key), setting_names()));
    settings.thresholds[static_cast<Threshold>(threshold - threshold_keys.begin())] =
        number_within(value, threshold->least, threshold->most);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", excerpt(key), error.what()));
  }
}

UserSettings read_settings(const Json& map) {
  constexpr std::size_t most_keys = 100;  // well above the number of settings; bounds the complaints
  UserSettings user;
  if (!map.is_object()) return {.left_out = {"braggd: expected a map of settings"}};
  if (map.size() > most_keys)
    return {.left_out = {fmt::format("braggd: expected at most {} settings", most_keys)}};
  for (const auto& item : map.items()) {
    try {
      apply_setting(user.settings, item.key(), item.value());
    } catch (const InputError& error) {
      user.left_out.emplace_back(error.what());
    }
  }
  if (Settings& given = user.settings; given.d_min && given.d_max && given.d_min >= given.d_max) {
    given.d_min = given.d_max = std::nullopt;
    user.left_out.emplace_back("d_min, d_max: d_min is the high-resolution limit, so it must be the smaller");
  }
  return user;
}

void read_acquisition_id(const Json& map, SeriesHeader& header) {
  if (const Json& id = field(map, "acqID"); id.is_string() && !id.get_ref<const std::string&>().empty())
    header.acquisition_id = id.get_ref<const std::string&>().substr(0, PATH_MAX);
}

void read_user_data(const Json& user_data, SeriesHeader& header) {
  constexpr std::size_t most_complaints = 101;  // one for each of a map's keys, and one for the rest
  read_acquisition_id(unwrapped(user_data), header);
  search_user_data(user_data, /*is_users_own=*/true, /*depth=*/0, header);
  if (header.bad_settings.size() <= most_complaints) return;
  header.bad_settings.resize(most_complaints);
  header.bad_settings.back() = "braggd: more settings cannot be used, and are not listed";
}

}  // namespace braggd
