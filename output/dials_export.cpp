#include "output/dials_export.hpp"

#include <fmt/format.h>

#include <bit>

#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/experiment/detector_layout.hpp"
#include "model/results/shoebox.hpp"
#include "output/whole_file.hpp"
#include "support/json.hpp"

namespace braggd {
namespace {

/// DIALS's laboratory frame is imgCIF's, which is NeXus's after a half turn about the vertical.
std::array<double, 3> dials_vector(Vec3 v) { return {-v.x, v.y, -v.z}; }

std::string dials_identifier(const IntegratedSeries& series, std::size_t sweep) {
  return fmt::format("braggd-{}-{}-{}", BRAGGD_VERSION, series.id, sweep);
}

/// DIALS needs a positive oscillation, so a negative one reverses the axis and the angles.
Goniometer forward_goniometer(const Goniometer& own) {
  return own.step_rad < 0 ? Goniometer{-own.axis, -own.start_rad, -own.step_rad} : own;
}

Json dials_panel(const StatedPanel& panel, const Detector& detector) {
  constexpr double any_count = 4294967295;  // braggd has already dealt with saturated pixels
  const bool has_parallax = detector.thickness_mm > 0 && detector.attenuation_per_mm > 0;
  return {
      {"name", panel.name},
      {"type", "SENSOR_PAD"},
      {"fast_axis", dials_vector(panel.pose.fast)},
      {"slow_axis", dials_vector(panel.pose.slow)},
      {"origin", dials_vector(panel.pose.origin_mm)},
      {"raw_image_offset", {panel.box.x0, panel.box.y0}},
      {"image_size", {panel.box.width(), panel.box.height()}},
      {"pixel_size", {tidy(detector.pixel_fast_mm), tidy(detector.pixel_slow_mm)}},
      {"trusted_range", {0.0, any_count}},
      {"thickness", tidy(detector.thickness_mm)},
      {"mu", tidy(detector.attenuation_per_mm)},
      {"px_mm_strategy", {{"type", has_parallax ? "ParallaxCorrectedPxMmStrategy" : "SimplePxMmStrategy"}}}};
}

Json dials_detector(const Geometry& geometry) {
  Json panels = Json::array();
  for (const StatedPanel& panel : layout_of(geometry).panels)
    panels.push_back(dials_panel(panel, geometry.detector));
  return {{"panels", std::move(panels)}};
}

Json dials_scan(const Sweep& sweep) {
  const Goniometer goniometer = forward_goniometer(sweep.goniometer);
  const double start_deg = degrees(goniometer.angle_rad(static_cast<double>(sweep.first_frame)));
  const std::vector<double> unknown(sweep.frames, 0);
  return {{"image_range", {sweep.first_frame + 1, sweep.first_frame + sweep.frames}},
          {"batch_offset", 0},
          {"oscillation", {start_deg, degrees(goniometer.step_rad)}},
          {"exposure_time", unknown},
          {"epochs", unknown}};
}

/// DIALS requires the cell to have the space group's symmetry.
Json dials_crystal(const IntegratedSweep& own) {
  const CrystalSymmetry symmetry(cell_of(dual(own.sweep.a_matrix)), own.space_group);
  const Mat3 axes = with_symmetry(dual(own.sweep.a_matrix), symmetry.rotations());
  return {{"__id__", "crystal"},
          {"real_space_a", dials_vector(axes.a)},
          {"real_space_b", dials_vector(axes.b)},
          {"real_space_c", dials_vector(axes.c)},
          {"space_group_hall_symbol", symmetry.group().hall}};
}

Json dials_experiments(const IntegratedSeries& series) {
  Json list{
      {"__id__", "ExperimentList"},
      {"braggd",
       {{"version", BRAGGD_VERSION}, {"series", series.id}, {"settings", Json::parse(series.settings)}}}};
  for (std::size_t i = 0; i < series.sweeps.size(); ++i) {
    const Sweep& sweep = series.sweeps[i].sweep;
    list["experiment"].push_back({{"__id__", "Experiment"},
                                  {"identifier", dials_identifier(series, i)},
                                  {"beam", i},
                                  {"detector", i},
                                  {"goniometer", i},
                                  {"scan", i},
                                  {"crystal", i},
                                  {"imageset", i}});
    list["beam"].push_back({{"direction", dials_vector(-sweep.geometry.beam)},
                            {"wavelength", tidy(sweep.geometry.wavelength)},
                            {"divergence", 0.0},
                            {"sigma_divergence", 0.0},
                            {"polarization_normal", {0.0, 1.0, 0.0}},
                            {"polarization_fraction", tidy(series.polarisation)}});
    list["detector"].push_back(dials_detector(sweep.geometry));
    list["goniometer"].push_back(
        {{"rotation_axis", dials_vector(forward_goniometer(sweep.goniometer).axis)}});
    list["scan"].push_back(dials_scan(sweep));
    list["crystal"].push_back(dials_crystal(series.sweeps[i]));
    // dials.scale never opens the images, but fails unless they have a name.
    list["imageset"].push_back({{"__id__", "ImageSequence"},
                                {"template", series.image_file.empty() ? "unknown" : series.image_file}});
  }
  return list;
}

struct DialsRow : IntegratedReflection {
  int id{};
  const Sweep* sweep{};

  [[nodiscard]] Vec3 s1() const { return ray_to(sweep->geometry, centre) / sweep->geometry.wavelength; }
  [[nodiscard]] std::uint64_t panel() const {
    return panel_number(GeometryView(sweep->geometry).panels, centre);
  }
  /// DIALS counts pixels from each panel's own corner.
  [[nodiscard]] std::array<double, 3> on_own_panel(PixelPosition at) const {
    const PixelBox box = panel_box_at(GeometryView(sweep->geometry).panels, centre);
    return {at.x - static_cast<float>(box.x0), at.y - static_cast<float>(box.y0), frame};
  }
  [[nodiscard]] std::array<double, 3> position_px() const { return on_own_panel(centre); }
  [[nodiscard]] std::array<double, 3> position_mm() const {
    const Detector detector = plane_at(sweep->geometry, centre);
    const Vec3 ray = ray_to(detector, centre);
    const auto on_face = on_own_panel(pixel_position(detector, ray * path_to_face_mm(detector, ray)));
    return {on_face[0] * detector.pixel_fast_mm, on_face[1] * detector.pixel_slow_mm,
            forward_goniometer(sweep->goniometer).angle_rad(frame)};
  }
  /// DIALS takes a profile fit for the whole of the part that lay on the frames, lost pixels included.
  [[nodiscard]] double for_lost_pixels() const { return partiality / recorded; }

  [[nodiscard]] std::uint64_t dials_flags() const {
    constexpr std::uint64_t predicted = 1, indexed = 4, integrated_sum = 256, integrated_prf = 512,
                            overloaded = 1024, in_powder_ring = 8192;
    const bool is_whole =
        (flags & (has_masked_pixels | has_saturated_pixels | has_overlap)) == 0 && summed.sigma > 0;
    return predicted | indexed | integrated_prf | (is_whole ? integrated_sum : 0) |
           ((flags & has_saturated_pixels) != 0 ? overloaded : 0) |
           ((flags & is_on_ice) != 0 ? in_powder_ring : 0);
  }
};

/// A reflection table's columns, each as its C++ type's name, its length and its bytes.
Json dials_columns(const std::vector<DialsRow>& rows) {
  static_assert(std::endian::native == std::endian::little);
  Json columns;
  const auto add = [&](const char* name, const char* type, auto value_of) {
    std::vector<decltype(value_of(rows.front()))> values(rows.size());
    std::ranges::transform(rows, values.begin(), value_of);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
    columns[name] = Json::array(
        {type, Json::array({rows.size(), Json::binary({bytes, bytes + std::span(values).size_bytes()})})});
  };
  using Row = const DialsRow&;
  const auto add_number = [&](const char* name, auto value_of) {
    add(name, "double", [&](Row row) -> double { return value_of(row); });
  };
  add("id", "int", [](Row row) { return row.id; });
  add("imageset_id", "int", [](Row row) { return row.id; });
  add("panel", "std::size_t", [](Row row) { return row.panel(); });
  add("partial_id", "std::size_t", [&](Row row) { return static_cast<std::uint64_t>(&row - rows.data()); });
  add("flags", "std::size_t", [](Row row) { return row.dials_flags(); });
  add("miller_index", "cctbx::miller::index<>", [](Row row) { return row.index; });
  add("entering", "bool", [](Row row) -> std::uint8_t {
    return dot(row.s1(), cross(row.sweep->geometry.beam, forward_goniometer(row.sweep->goniometer).axis)) < 0
               ? 1
               : 0;
  });
  add("s1", "vec3<double>", [](Row row) { return dials_vector(row.s1()); });
  // braggd measures each reflection where it is predicted, so that is its observed position too.
  for (const char* name : {"xyzcal.px", "xyzobs.px.value"})
    add(name, "vec3<double>", std::mem_fn(&DialsRow::position_px));
  for (const char* name : {"xyzcal.mm", "xyzobs.mm.value"})
    add(name, "vec3<double>", std::mem_fn(&DialsRow::position_mm));
  add_number("d", [](Row row) { return 1 / norm(row.sweep->a_matrix * to_vector(row.index)); });
  add_number("intensity.sum.value", [](Row row) { return row.summed.value; });
  add_number("intensity.sum.variance", [](Row row) { return square(row.summed.sigma); });
  add_number("intensity.prf.value", [](Row row) { return row.fitted.value * row.for_lost_pixels(); });
  add_number("intensity.prf.variance",
             [](Row row) { return square(row.fitted.sigma * row.for_lost_pixels()); });
  add_number("background.mean", [](Row row) { return row.background; });
  add_number("partiality", [](Row row) { return row.partiality; });
  add_number("lp", [](Row row) { return row.correction; });  // this includes the sensor's efficiency
  add_number("qe", [](Row) { return 1; });
  return columns;
}

/// The table is MessagePack. Its identifiers are a map with integer keys, which JSON cannot hold, so the two
/// outer containers and that map are opened by hand.
void write_reflection_table(const IntegratedSeries& series, std::ofstream& file) {
  constexpr char array_of_three = '\x93', map_of_three = '\x83', map_with_16_bit_length = '\xde';
  const auto pack = [&](const Json& value) { Json::to_msgpack(value, file); };
  std::vector<DialsRow> rows;
  for (int id = 0; id < std::ssize(series.sweeps); ++id) {
    for (const IntegratedReflection& each : series.sweeps[id].reflections) {
      if (each.is_usable()) rows.push_back({each, id, &series.sweeps[id].sweep});
    }
  }
  file << array_of_three;
  pack("dials::af::reflection_table");
  pack(1);  // the format's version
  file << map_of_three;
  pack("identifiers");
  file << map_with_16_bit_length << static_cast<char>(series.sweeps.size() >> 8)
       << static_cast<char>(series.sweeps.size());
  for (std::size_t id = 0; id < series.sweeps.size(); ++id) {
    pack(id);
    pack(dials_identifier(series, id));
  }
  pack("nrows");
  pack(rows.size());
  pack("data");
  pack(dials_columns(rows));
}

}  // namespace

std::vector<std::filesystem::path> export_to_dials(const IntegratedSeries& series,
                                                   const std::filesystem::path& folder) {
  std::vector files{folder / "integrated.expt", folder / "integrated.refl"};
  write_text(to_text(dials_experiments(series), 2) + '\n', files.front());
  write_whole(files.back(), [&](std::ofstream& file) { write_reflection_table(series, file); });
  return files;
}

}  // namespace braggd
