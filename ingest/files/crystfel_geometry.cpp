#include "ingest/files/crystfel_geometry.hpp"

#include <boost/algorithm/string/join.hpp>
#include <set>
#include <sstream>

#include "ingest/files/geom_fields.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The keys that braggd takes for the whole detector, although CrystFEL lets each panel have its own.
void require_shared_keys(const GeomFile& file) {
  const GeomFields& first = file.panels.front();
  for (const GeomFields& panel : file.panels) {
    for (const char* key :
         {"data", "adu_per_photon", "adu_per_eV", "mask", "mask_file", "mask0_data", "mask0_file"}) {
      if (panel.text(key) != first.text(key))
        panel.refuse(key, "it must be the same as for panel " + first.name);
    }
    if ((panel.is_path("clen") || first.is_path("clen")) && panel.text("clen") != first.text("clen"))
      panel.refuse("clen", "it must be the same as for panel " + first.name);
  }
}

/// The panel's layer in frames of three dimensions; 0 if frames are flat.
int layer_of(const GeomFields& panel) {
  std::vector<std::string> dimensions;
  while (panel.has(fmt::format("dim{}", dimensions.size())))
    dimensions.push_back(panel.text(fmt::format("dim{}", dimensions.size())));
  const std::string order = boost::join(dimensions, " ");
  if (order.empty() || order == "ss fs" || order == "% ss fs") return 0;
  if (dimensions.size() != 4 || order != "% " + dimensions[1] + " ss fs")
    panel.refuse("dim0", "the dimensions must be ss, fs; or %, ss, fs; or %, a number, ss, fs");
  return panel.pixel("dim1");
}

PixelBox box_of(const GeomFields& fields, int first_row) {
  return {fields.pixel("min_fs"), first_row + fields.pixel("min_ss"), fields.pixel("max_fs"),
          first_row + fields.pixel("max_ss")};
}

void add_panel(const GeomFields& fields, DetectorLayout& layout) {
  constexpr double least_pixels_per_m = 100, most_pixels_per_m = 1e6;
  constexpr float same_size_within = 1e-3F;  // relative
  const double pixels_per_m = fields.number("res");
  if (pixels_per_m < least_pixels_per_m || pixels_per_m > most_pixels_per_m)
    fields.refuse("res", "expected pixels per metre");
  const auto pixel_mm = static_cast<float>(1000 / pixels_per_m);
  const Vec3 fast = fields.direction("fs") * pixel_mm, slow = fields.direction("ss") * pixel_mm;
  if (layout.panels.empty())
    std::tie(layout.pixel_fast_mm, layout.pixel_slow_mm) = std::pair(norm(fast), norm(slow));
  if (!(std::fabs(norm(fast) / layout.pixel_fast_mm - 1) + std::fabs(norm(slow) / layout.pixel_slow_mm - 1) <
        same_size_within))
    fields.refuse("res", "all panels must have pixels of one size");
  const double z_mm =
      (fields.is_path("clen") ? 0 : fields.number("clen", {{"", 1000}, {"m", 1000}, {"mm", 1}})) +
      (fields.has("coffset") ? 1000 * fields.number("coffset") : 0);
  const Vec3 corner_mm{static_cast<float>(fields.number("corner_x")) * pixel_mm,
                       static_cast<float>(fields.number("corner_y")) * pixel_mm, static_cast<float>(z_mm)};
  layout.panels.push_back({fields.name,
                           box_of(fields, layer_of(fields) * layout.paths.layer_height),
                           {corner_mm, unit(fast), unit(slow)}});
}

void read_beam(const GeomFields& fields, DetectorLayout& layout) {
  const std::map<std::string, double> to_ev{{"", 1}, {"eV", 1}, {"keV", 1000}},
      to_angstrom{{"", 1e10}, {"m", 1e10}, {"A", 1}};
  StackPaths& paths = layout.paths;
  if (fields.is_path("photon_energy")) {
    std::tie(paths.photon_energy, paths.electronvolts_per_unit) = fields.path("photon_energy", to_ev);
  } else if (fields.is_path("wavelength")) {
    std::tie(paths.wavelength, paths.angstroms_per_unit) = fields.path("wavelength", to_angstrom);
  } else if (fields.has("photon_energy")) {
    layout.wavelength = electronvolt_angstroms / std::max(fields.number("photon_energy", to_ev), 1.0);
  } else if (fields.has("wavelength")) {
    layout.wavelength = fields.number("wavelength", to_angstrom);
  }
  // A camera length in a data file is in millimetres unless it says otherwise, whereas a number is in metres.
  if (fields.is_path("clen"))
    std::tie(paths.camera_length, paths.millimetres_per_unit) =
        fields.path("clen", {{"", 1}, {"mm", 1}, {"m", 1000}});
}

void read_pixel_values(const GeomFields& fields, DetectorLayout& layout) {
  const auto positive = [&](const char* key) {
    if (!(fields.number(key) > 0)) fields.refuse(key, "expected a number above 0");
    return fields.number(key);
  };
  if (fields.has("adu_per_photon")) layout.gain = positive("adu_per_photon");
  if (fields.has("adu_per_eV")) layout.gain_per_ev = static_cast<float>(positive("adu_per_eV"));
  constexpr double highest_count = 4294967295.0;
  for (const char* key : {"flag_morethan", "max_adu"}) {
    if (fields.has(key)) layout.saturation = std::min(positive(key), highest_count);
  }
  if (fields.has("mask"))
    layout.masks.push_back(
        {fields.text("mask_file"), fields.text("mask"), fields.bits("mask_good"), fields.bits("mask_bad")});
  constexpr int most_masks = 8;  // as in CrystFEL
  for (int number = 0; number < most_masks; ++number) {
    const std::string stem = fmt::format("mask{}_", number);
    if (fields.has(stem + "data"))
      layout.masks.push_back({fields.text(stem + "file"), fields.text(stem + "data"),
                              fields.bits(stem + "goodbits"), fields.bits(stem + "badbits")});
  }
}

template <class IsBad>
void mark_bad(const PixelBox& box, IsBad is_bad, DetectorLayout& layout) {
  if (!layout.bad_pixels) layout.bad_pixels = Bitmap::cleared(layout.extent());
  for (int y = box.y0; y <= box.y1; ++y) {
    for (int x = box.x0; x <= box.x1; ++x) {
      if (is_bad(PixelPosition{static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F}))
        layout.bad_pixels->set(x, y);
    }
  }
}

/// A region is a box of the image, or a box in the laboratory whose unit is a pixel.
void mark_bad_region(const GeomFields& region, DetectorLayout& layout) {
  if (region.has("panel") && std::ranges::count(layout.panels, region.text("panel"), &StatedPanel::name) == 0)
    region.refuse("panel", "there is no such panel");
  for (const StatedPanel& panel : layout.panels) {
    if (region.has("panel") && region.text("panel") != panel.name) continue;
    if (region.has("min_fs")) {
      mark_bad(
          box_of(region, layout.paths.first_row_of(panel.box)).within(panel.box),
          [](PixelPosition) { return true; }, layout);
      continue;
    }
    const std::array limits{region.number("min_x"), region.number("max_x"), region.number("min_y"),
                            region.number("max_y")};
    const auto is_inside = [&limits, plane = layout.plane_of(panel)](PixelPosition at) {
      const Vec3 px = lab_position_mm(plane, at) / plane.pixel_fast_mm;
      return px.x >= limits[0] && px.x <= limits[1] && px.y >= limits[2] && px.y <= limits[3];
    };
    mark_bad(panel.box, is_inside, layout);
  }
}

/// Reads lines such as "rigid_group_q0 = q0a0,q0a1", or "group_q0 = a0,a1", whose members may be earlier
/// groups. A group of one panel or of all says nothing about how the panels move relative to each other.
std::vector<std::vector<int>> rigid_groups_of(const GeomFile& file) {
  std::map<std::string, std::set<int>> named;
  for (int i = 0; i < std::ssize(file.panels); ++i) named[file.panels[i].name] = {i};
  std::set<std::vector<int>> groups;
  std::istringstream lines(file.other_lines);
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> words;
    boost::split(words, boost::trim_copy(line.substr(0, line.find(';'))), boost::is_any_of("=, \t"),
                 boost::token_compress_on);
    const std::string key = boost::erase_first_copy(words.front(), "rigid_");
    if (!key.starts_with("group_") || key.starts_with("group_collection_")) continue;
    std::set<int> members;
    for (const std::string& word : std::span(words).subspan(1))
      members.insert(named[word].begin(), named[word].end());
    if (members.size() > 1 && members.size() < file.panels.size() && groups.size() < most_panels)
      groups.emplace(members.begin(), members.end());
    named[key.substr(key.find('_') + 1)].merge(members);
  }
  return {groups.begin(), groups.end()};
}

}  // namespace

DetectorLayout parse_crystfel_geometry(std::string_view text) {
  const GeomFile file = split_geom(text);
  require_shared_keys(file);
  const GeomFields& first = file.panels.front();
  DetectorLayout layout{.rigid_groups = rigid_groups_of(file),
                        .paths = {.images = first.text("data")},
                        .other_lines = file.other_lines};
  if (std::ranges::any_of(file.panels, layer_of)) {
    for (const GeomFields& panel : file.panels)
      layout.paths.layer_height = std::max(layout.paths.layer_height, panel.pixel("max_ss") + 1);
  }
  for (const GeomFields& panel : file.panels) add_panel(panel, layout);
  const ImageSize extent = layout.extent();
  if (!is_plausible_size(extent.width, extent.height))
    throw InputError("its panels reach beyond the limit of an image's size");
  if (const std::string fault = fault_of(layout, extent); !fault.empty()) throw InputError(fault);
  read_beam(first, layout);
  read_pixel_values(first, layout);
  for (const GeomFields& region : file.bad_regions) mark_bad_region(region, layout);
  for (std::size_t i = 0; i < file.panels.size(); ++i) {
    const std::string flag = file.panels[i].text("no_index");
    if (flag == "1" || flag == "true")
      mark_bad(
          layout.panels[i].box, [](PixelPosition) { return true; }, layout);
  }
  return layout;
}

}  // namespace braggd
