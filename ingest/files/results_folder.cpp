#include "ingest/files/results_folder.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "ingest/files/hdf5.hpp"
#include "ingest/files/results_group.hpp"
#include "ingest/files/unmerged_mtz.hpp"
#include "model/experiment/detector_layout.hpp"
#include "model/experiment/settings.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace braggd {
namespace {

DetectorLayout stored_panels(const ResultsGroup& table, const Detector& detector) {
  const std::vector<float> boxes = table.floats("box");
  const std::vector<float> poses = table.floats("pose", boxes.size() / 4 * 9);
  if (!std::ranges::all_of(boxes, [](float px) { return px >= 0 && px < max_image_edge; }))
    throw InputError("its panels are damaged");
  DetectorLayout layout{.pixel_fast_mm = detector.pixel_fast_mm, .pixel_slow_mm = detector.pixel_slow_mm};
  for (std::size_t i = 0; i < boxes.size() / 4; ++i) {
    const auto edge = [&](int which) { return static_cast<int>(boxes[4 * i + which]); };
    const auto vector = [&](int first) {
      return Vec3{poses[9 * i + first], poses[9 * i + first + 1], poses[9 * i + first + 2]};
    };
    layout.panels.push_back(
        {fmt::format("p{}", i), {edge(0), edge(1), edge(2), edge(3)}, {vector(0), vector(3), vector(6)}});
  }
  if (const std::string fault = fault_of(layout, {detector.width, detector.height}); !fault.empty())
    throw InputError(fault);
  return layout;
}

Geometry stored_geometry(const H5::H5File& file) {
  const ResultsGroup beam(file, "/entry/instrument/beam");
  const ResultsGroup detector(file, "/entry/instrument/detector");
  const std::vector<float> size = detector.floats("size", 2);
  if (!std::ranges::all_of(size, [](float px) { return px >= 1 && px <= max_image_edge; }))
    throw InputError("its size is damaged");
  Geometry geometry{
      beam.number("incident_wavelength"),
      beam.vector("direction"),
      {.width = static_cast<int>(size[0]),
       .height = static_cast<int>(size[1]),
       .pixel_fast_mm = detector.number("x_pixel_size"),
       .pixel_slow_mm = detector.number("y_pixel_size"),
       .pose = {detector.vector("origin"), detector.vector("fast_direction"),
                detector.vector("slow_direction")},
       .thickness_mm = detector.number("sensor_thickness"),
       .attenuation_per_mm = detector.has("sensor_attenuation") ? detector.number("sensor_attenuation") : 0}};
  if (detector.has("panels"))
    place_panels(stored_panels(ResultsGroup(file, "/entry/instrument/detector/panels"), geometry.detector),
                 geometry);
  return geometry;
}

/// The rotation angle at which frame 0 begins.
double stored_start_rad(const H5::H5File& file, double step_rad) {
  const ResultsGroup frames(file, "/entry/frames");
  const std::vector<float> angles = frames.floats("angle");
  const auto known = std::ranges::find_if(angles, [](float angle) { return std::isfinite(angle); });
  if (known == angles.end()) throw InputError("no frame of it was analysed");
  return radians(*known) - frames.floats("frame", angles.size())[known - angles.begin()] * step_rad;
}

std::vector<IntegratedSweep> stored_sweeps(const H5::H5File& file, double step_rad) {
  const ResultsGroup table(file, "/entry/sweeps");
  const std::vector<float> first_frames = table.floats("first_frame");
  const std::size_t count = first_frames.size();
  if (count == 0) return {};
  const std::vector<float> frames = table.floats("frames", count),
                           mosaicities = table.floats("mosaicity", count);
  const std::vector<float> axes = table.floats("rotation_axis", 3 * count),
                           rows = table.floats("a_matrix", 9 * count);
  const auto vector_at = [](const std::vector<float>& values, std::size_t i) {
    return Vec3{values[3 * i], values[3 * i + 1], values[3 * i + 2]};
  };
  const Geometry geometry = stored_geometry(file);
  const double start_rad = stored_start_rad(file, step_rad);
  const std::vector<float> mounts =
      table.has("mount") ? table.floats("mount", 9 * count) : std::vector<float>(9 * count, NAN);
  std::vector<IntegratedSweep> sweeps(count);
  for (std::size_t i = 0; i < count; ++i) {
    Sweep& sweep = sweeps[i].sweep;
    sweep.a_matrix =
        transposed({vector_at(rows, 3 * i), vector_at(rows, 3 * i + 1), vector_at(rows, 3 * i + 2)});
    sweep.geometry = geometry;
    sweep.goniometer.axis = vector_at(axes, i);
    sweep.goniometer.start_rad = start_rad;
    sweep.goniometer.step_rad = step_rad;
    if (std::isfinite(mounts[9 * i]))
      sweep.goniometer.mount =
          transposed({vector_at(mounts, 3 * i), vector_at(mounts, 3 * i + 1), vector_at(mounts, 3 * i + 2)});
    sweep.first_frame = std::llround(first_frames[i]);
    sweep.frames = std::llround(frames[i]);
    sweep.mosaicity_rad = static_cast<float>(radians(mosaicities[i]));
  }
  return sweeps;
}

void add_stored_reflections(const H5::H5File& file, std::vector<IntegratedSweep>& sweeps) {
  const ResultsGroup table(file, "/entry/reflections");
  std::vector<IntegratedReflection> rows(table.floats("id").size());
  const auto take = [&](const char* name, auto put) {
    const std::vector<float> values = table.floats(name, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) put(rows[i], values[i]);
  };
  using Row = IntegratedReflection&;
  take("h", [](Row row, float value) { row.index.h = static_cast<int>(value); });
  take("k", [](Row row, float value) { row.index.k = static_cast<int>(value); });
  take("l", [](Row row, float value) { row.index.l = static_cast<int>(value); });
  take("predicted_frame", [](Row row, float value) { row.frame = value; });
  take("predicted_px_x", [](Row row, float value) { row.centre.x = value; });
  take("predicted_px_y", [](Row row, float value) { row.centre.y = value; });
  take("int_sum", [](Row row, float value) { row.summed.value = value; });
  take("int_sum_errors", [](Row row, float value) { row.summed.sigma = value; });
  take("int_prf", [](Row row, float value) { row.fitted.value = value; });
  take("int_prf_errors", [](Row row, float value) { row.fitted.sigma = value; });
  take("background_mean", [](Row row, float value) { row.background = value; });
  take("partiality", [](Row row, float value) { row.partiality = value; });
  take("recorded", [](Row row, float value) { row.recorded = value; });
  take("lp", [](Row row, float value) { row.correction = value; });
  if (table.has("profile_error"))
    take("profile_error", [](Row row, float value) { row.profile_error = value; });
  take("flags", [](Row row, float value) { row.flags = static_cast<int>(value); });
  take("id", [&](Row row, float id) {
    if (!(id >= 0 && id < static_cast<float>(sweeps.size()))) throw InputError("its reflections are damaged");
    sweeps[static_cast<std::size_t>(id)].reflections.push_back(row);
  });
}

/// unmerged.mtz may hold other series too, under other batch numbers. So an observation is recognised by its
/// position on the detector, which both files hold to the last bit, and by its angle.
void add_scaled_intensities(const Dataset& merged, std::vector<IntegratedSweep>& sweeps) {
  std::multimap<std::pair<float, float>, std::pair<double, Intensity>> by_position;
  merged.observations.for_each_block([&](std::span<const Observation> block) {
    for (const Observation& each : block)
      by_position.insert(
          {{each.centre.x, each.centre.y},
           {merged.sweeps[each.sweep].goniometer.angle_rad(each.frame), {each.intensity, each.sigma}}});
  });
  for (IntegratedSweep& own : sweeps) {
    const Goniometer& goniometer = own.sweep.goniometer;
    for (IntegratedReflection& each : own.reflections) {
      const auto [first, end] = by_position.equal_range({each.centre.x, each.centre.y});
      const auto nearest = std::ranges::min_element(first, end, {}, [&](const auto& entry) {
        return std::fabs(entry.second.first - goniometer.angle_rad(each.frame));
      });
      if (nearest == end) continue;
      each.scaled = nearest->second.second;
      own.is_scaled = true;
    }
  }
}

Json rotation_summary(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw InputError(path.string() + " cannot be read; give the folder of a series that has ended");
  Json summary = Json::parse(file, /*cb=*/nullptr, /*allow_exceptions=*/false);
  if (field(summary, "files").is_array())
    throw InputError(path.string() +
                     ": this is a merge, which has no geometry; give the folder that process or serve wrote");
  if (!field(summary, "mode").is_string() || !field(field(summary, "settings"), "oscillation").is_number())
    throw InputError(path.string() + ": the file is damaged, or is not braggd's");
  if (summary["mode"] != "rotation")
    throw InputError(path.string() + ": only a rotation can be exported; stills are in crystals.stream");
  return summary;
}

}  // namespace

IntegratedSeries read_results_folder(const std::filesystem::path& folder) try {
  const Json summary = rotation_summary(folder / "summary.json");
  const Json& settings = summary["settings"];
  IntegratedSeries series{.id = summary.value("series", ""),
                          .settings = to_text(settings),
                          .image_file = settings.value("image_file", ""),
                          .polarisation = settings.value("polarisation", synchrotron_polarisation)};
  const std::filesystem::path results = folder / "results.h5";
  series.sweeps = read_results_sweeps(results, radians(settings["oscillation"]));
  if (series.sweeps.empty())
    throw InputError(results.string() + ": it has no reflections, since nothing was integrated");
  if (series.image_file.empty()) series.image_file = read_first_image_file(results);
  if (!field(summary, "space_group").is_null())
    add_scaled_intensities(read_unmerged_file(folder / "unmerged.mtz", make_memory_store).dataset,
                           series.sweeps);
  for (IntegratedSweep& each : series.sweeps) {
    if (!each.is_scaled) continue;
    each.space_group = summary["space_group"];
    each.cell = summary.at("cell");
  }
  std::ranges::stable_sort(series.sweeps, std::greater{},
                           [](const IntegratedSweep& each) { return each.reflections.size(); });
  return series;
} catch (const Json::exception& error) {
  throw InputError((folder / "summary.json").string() + ": the file is damaged (" + error.what() + ")");
}

std::vector<IntegratedSweep> read_results_sweeps(const std::filesystem::path& results, double step_rad) try {
  H5::Exception::dontPrint();
  const H5::H5File file(results, H5F_ACC_RDONLY);
  std::vector<IntegratedSweep> sweeps = stored_sweeps(file, step_rad);
  add_stored_reflections(file, sweeps);
  std::erase_if(sweeps, [](const IntegratedSweep& each) { return each.reflections.empty(); });
  return sweeps;
} catch (const H5::Exception& error) {
  throw InputError(results.string() + ": the file is missing or damaged (" + error.getDetailMsg() + ")");
} catch (const InputError& error) {
  throw InputError(results.string() + ": " + error.what());
}

Geometry read_results_geometry(const std::filesystem::path& results) try {
  H5::Exception::dontPrint();
  return stored_geometry(H5::H5File(results, H5F_ACC_RDONLY));
} catch (const H5::Exception&) {
  throw InputError("this HDF5 file is not a results.h5 with a geometry");
}

std::string read_first_image_file(const std::filesystem::path& results) try {
  H5::Exception::dontPrint();
  return hdf5::text(
      hdf5::find_dataset(H5::H5File(results, H5F_ACC_RDONLY).openGroup("/entry"), {"first_image_file"}));
} catch (const H5::Exception&) {
  return "";
}

}  // namespace braggd
