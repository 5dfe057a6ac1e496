#include "output/results_file.hpp"

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/numerics/rounding.hpp"
#include "model/experiment/detector_layout.hpp"
#include "output/messages.hpp"
#include "output/provenance.hpp"
#include "output/stored_still.hpp"

namespace braggd {
namespace {

using namespace nexus;

// Each HDF5 write has a large fixed cost, so rows are buffered. Larger buffers would only use more memory.
constexpr std::size_t frames_per_write = 256;
constexpr std::size_t reflections_per_write = 1 << 16;

float or_nan(const std::optional<double>& value) { return value ? static_cast<float>(*value) : NAN; }
std::vector<double> numbers_of(Vec3 v) { return {v.x, v.y, v.z}; }

std::array<float, 9> by_rows(const Mat3& m) {
  return {m.a.x, m.b.x, m.c.x, m.a.y, m.b.y, m.c.y, m.a.z, m.b.z, m.c.z};
}

void write_panels(const H5::Group& detector, std::span<const StatedPanel> stated) {
  Table panels(detector, "panels", "NXcollection");
  panels.append("box", "pixel", stated, [](const StatedPanel& row) {
    return std::array{static_cast<float>(row.box.x0), static_cast<float>(row.box.y0),
                      static_cast<float>(row.box.x1), static_cast<float>(row.box.y1)};
  });
  panels.append("pose", nullptr, stated, [](const StatedPanel& row) {
    return by_rows(transposed({row.pose.origin_mm, row.pose.fast, row.pose.slow}));
  });
}

void write_instrument(const H5::Group& instrument, const Geometry& geometry) {
  const H5::Group beam = add_group(instrument, "beam", "NXbeam");
  add_numbers(beam, "incident_wavelength", {geometry.wavelength}, "angstrom");
  add_numbers(beam, "direction", numbers_of(geometry.beam), nullptr);
  const Detector& detector = geometry.detector;
  const H5::Group group = add_group(instrument, "detector", "NXdetector");
  add_numbers(group, "distance", {distance_mm(detector)}, "mm");
  add_numbers(group, "beam_center_x", {beam_centre(geometry).x}, "pixel");
  add_numbers(group, "beam_center_y", {beam_centre(geometry).y}, "pixel");
  add_numbers(group, "x_pixel_size", {detector.pixel_fast_mm}, "mm");
  add_numbers(group, "y_pixel_size", {detector.pixel_slow_mm}, "mm");
  add_numbers(group, "sensor_thickness", {detector.thickness_mm}, "mm");
  add_numbers(group, "sensor_attenuation", {detector.attenuation_per_mm}, "1/mm");
  add_integers(group, "size", {static_cast<double>(detector.width), static_cast<double>(detector.height)});
  add_numbers(group, "origin", numbers_of(detector.pose.origin_mm), "mm");
  add_numbers(group, "fast_direction", numbers_of(detector.pose.fast), nullptr);
  add_numbers(group, "slow_direction", numbers_of(detector.pose.slow), nullptr);
  if (geometry.table) write_panels(group, layout_of(geometry).panels);
}

void write_sample(const H5::Group& sample, const SeriesTotals& totals) {
  if (totals.cell) add_numbers(sample, "unit_cell", {totals.cell->begin(), totals.cell->end()}, nullptr);
  if (totals.reduction && totals.reduction->merge)
    add_text(sample, "space_group", totals.reduction->merge->space_group);
}

Lattice lattice_of(const StoredStill& crystal) {
  const Mat3 a_matrix = crystal.a_matrix();
  return {.bravais = crystal.bravais,
          .cell = cell_of(dual(a_matrix)),
          .a_matrix = a_matrix,
          .indexed_spots = crystal.still.indexed_spots,
          .rmsd_px = crystal.still.rmsd_px};
}

FrameScale scale_of(const Placement& placement) {
  return placement.merged ? FrameScale{std::exp(placement.fit.log_scale), placement.fit.b_factor}
                          : FrameScale{NAN, NAN};
}

/// The columns that only a still's lattice has.
void append_fits(Table& lattices, std::span<const StoredStill> crystals) {
  using Row = const StoredStill&;
  lattices.append("form", nullptr, crystals, [](Row row) { return row.placement.form; });
  lattices.append("merged", nullptr, crystals,
                  [](Row row) { return static_cast<std::uint8_t>(row.placement.merged); });
  lattices.append("scale", nullptr, crystals, [](Row row) { return scale_of(row.placement).scale; });
  lattices.append("b_factor", "angstrom^2", crystals,
                  [](Row row) { return scale_of(row.placement).b_factor; });
  lattices.append("mosaicity", "deg", crystals, [](Row row) {
    return static_cast<float>(degrees(std::exp(row.placement.fit.log_mosaicity)));
  });
  lattices.append("point_width", "1/angstrom", crystals,
                  [](Row row) { return std::exp(row.placement.fit.log_point_sigma); });
  lattices.append("bandwidth", nullptr, crystals,
                  [](Row row) { return std::exp(row.placement.fit.log_bandwidth); });
  lattices.append("resolution", "angstrom", crystals, [](Row row) { return row.still.resolution; });
  lattices.append("wavelength", "angstrom", crystals, [](Row row) { return row.still.wavelength; });
}

}  // namespace

ResultsFile::ResultsFile(const std::filesystem::path& path, SeriesInfo series)
    : series_(std::move(series)),
      file_(path, H5F_ACC_TRUNC),
      entry_(add_group(file_, "entry", "NXentry")),
      frames_(entry_, "frames", "NXcollection"),
      spots_(entry_, "spots", "NXcollection"),
      lattices_(entry_, "lattices", "NXcollection"),
      reflections_(entry_, "reflections", "NXreflections") {
  file_.createAttribute("format_version", H5::PredType::NATIVE_INT, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT, &format_version);
  add_text(entry_, "program_name", "braggd");
  add_text(entry_, "braggd_version", BRAGGD_VERSION);
  add_text(entry_, "entry_identifier", series_.id);
  add_text(entry_, "start_time", time_text(series_.start_time));
  add_text(entry_, "mode", std::string(name(series_.mode)));
  const Provenance provenance = provenance_of(series_);
  add_text(entry_, "source", provenance.source());
  if (!provenance.files.empty()) add_text(entry_, "first_image_file", provenance.files.front());
  add_text(entry_, "settings", to_text(provenance.settings));
  if (series_.settings.metadata) add_text(entry_, "metadata", *series_.settings.metadata);
  if (series_.radial_shells.count == 0) return;
  std::vector<double> middles;
  for (int shell = 0; shell < series_.radial_shells.count; ++shell)
    middles.push_back(series_.radial_shells.middle(shell));
  radial_profiles_.emplace(entry_, "radial_profile", "NXcollection");
  add_numbers(radial_profiles_->group(), "q", middles, "1/angstrom");
}

void ResultsFile::add_frame(FrameResult frame) {
  waiting_frames_.push_back(std::move(frame));
  if (waiting_frames_.size() >= frames_per_write) write_frames();
}

void ResultsFile::add_reflections(std::span<const SweepReflection> reflections) {
  for (const auto& [prediction, intensity] : reflections)
    waiting_reflections_.push_back({.index = prediction.index,
                                    .id = prediction.sweep,
                                    .frame = prediction.frame,
                                    .centre = prediction.centre,
                                    .correction = prediction.correction,
                                    .intensity = intensity});
  if (waiting_reflections_.size() >= reflections_per_write) write_reflections();
}

void ResultsFile::write_frames() {
  const auto column = [&](const char* name, const char* units, auto value) {
    frames_.append(name, units, waiting_frames_, value);
  };
  using Row = const FrameResult&;
  column("frame", nullptr, &FrameResult::number);
  column("status", nullptr, [](Row row) { return static_cast<std::uint8_t>(row.status); });
  column("angle", "deg", [](Row row) {
    return row.status == FrameStatus::ok ? static_cast<float>(degrees(row.angle_rad)) : NAN;
  });
  column("spots", nullptr, [](Row row) { return static_cast<int>(row.spots.size()); });
  column("spots_no_ice", nullptr, &FrameResult::spots_no_ice);
  column("spot_intensity", "counts", [](Row row) { return static_cast<float>(row.spot_intensity); });
  column("resolution", "angstrom", [](Row row) { return or_nan(row.resolution); });
  column("background", "counts", [](Row row) { return or_nan(row.background); });
  column("saturated_pixels", nullptr, [](Row row) { return static_cast<int>(row.saturated_pixels); });
  column("hit", nullptr, [](Row row) { return static_cast<std::uint8_t>(row.hit); });
  column("lattices", nullptr, [](Row row) { return static_cast<int>(row.crystals.size()); });
  column("i_over_sigma", nullptr, [](Row row) { return or_nan(row.i_over_sigma); });
  write_spots();
  if (radial_profiles_) write_radial_profiles();
  // The lattices of stills are written at the end, when their indexing is final.
  if (series_.mode == Mode::rotation) {
    std::vector<std::pair<int, Lattice>> lattices;
    for (const FrameResult& frame : waiting_frames_) {
      for (const IndexedCrystal& crystal : frame.crystals)
        lattices.emplace_back(frame.number, crystal.lattice);
    }
    append_lattices(lattices);
  }
  waiting_frames_.clear();
}

void ResultsFile::write_spots() {
  using Row = std::pair<int, const Spot*>;
  std::vector<Row> rows;
  for (const FrameResult& frame : waiting_frames_) {
    for (const Spot& spot : frame.spots) rows.emplace_back(frame.number, &spot);
  }
  spots_.append("frame", nullptr, rows, &Row::first);
  spots_.append("x", "pixel", rows, [](Row row) { return row.second->centre.x; });
  spots_.append("y", "pixel", rows, [](Row row) { return row.second->centre.y; });
  spots_.append("intensity", "counts", rows, [](Row row) { return row.second->intensity; });
  spots_.append("pixels", nullptr, rows, [](Row row) { return row.second->pixels; });
  spots_.append("saturated", nullptr, rows,
                [](Row row) { return static_cast<std::uint8_t>(row.second->saturated); });
}

void ResultsFile::write_radial_profiles() {
  const std::size_t shells = series_.radial_shells.count;
  std::vector<float> rows(waiting_frames_.size() * shells, NAN);
  for (std::size_t i = 0; i < waiting_frames_.size(); ++i)
    std::ranges::copy(waiting_frames_[i].radial_profile.intensities, &rows[i * shells]);
  radial_profiles_->append_rows("intensity", "counts", rows, shells);
}

void ResultsFile::append_lattices(std::span<const std::pair<int, Lattice>> rows) {
  using Row = const std::pair<int, Lattice>&;
  lattices_.append("frame", nullptr, rows, [](Row row) { return row.first; });
  lattices_.append("bravais", nullptr, rows,
                   [](Row row) { return static_cast<std::uint8_t>(row.second.bravais); });
  lattices_.append("cell", nullptr, rows, [](Row row) {
    std::array<float, 6> cell{};
    std::ranges::copy(row.second.cell, cell.begin());
    return cell;
  });
  lattices_.append("a_matrix", "1/angstrom", rows, [](Row row) { return by_rows(row.second.a_matrix); });
  lattices_.append("indexed_spots", nullptr, rows, [](Row row) { return row.second.indexed_spots; });
  lattices_.append("rmsd", "pixel", rows, [](Row row) { return static_cast<float>(row.second.rmsd_px); });
}

void ResultsFile::write_reflections() {
  // Each column is one pass over the rows, so few enough are taken for them to stay in the cache.
  constexpr std::size_t rows_at_once = 1 << 14;
  std::span<const ReflectionRow> rest = waiting_reflections_;
  do {
    const std::size_t count = std::min(rest.size(), rows_at_once);
    append_reflections(rest.first(count));
    rest = rest.subspan(count);
  } while (!rest.empty());
  waiting_reflections_.clear();
}

void ResultsFile::append_reflections(std::span<const ReflectionRow> rows) {
  const auto column = [&](const char* name, const char* units, auto value) {
    reflections_.append(name, units, rows, value);
  };
  using Row = const ReflectionRow&;
  column("h", nullptr, [](Row row) { return row.index.h; });
  column("k", nullptr, [](Row row) { return row.index.k; });
  column("l", nullptr, [](Row row) { return row.index.l; });
  column("id", nullptr, &ReflectionRow::id);
  column("predicted_frame", nullptr, &ReflectionRow::frame);
  column("predicted_px_x", "pixel", [](Row row) { return row.centre.x; });
  column("predicted_px_y", "pixel", [](Row row) { return row.centre.y; });
  column("int_sum", "counts", [](Row row) { return row.intensity.box_sum; });
  column("int_sum_errors", "counts", [](Row row) { return row.intensity.box_sigma; });
  column("int_prf", "counts", [](Row row) { return row.intensity.fitted; });
  column("int_prf_errors", "counts", [](Row row) { return row.intensity.fitted_sigma; });
  column("background_mean", "counts", [](Row row) { return row.intensity.background; });
  column("partiality", nullptr, [](Row row) { return row.intensity.partiality; });
  column("recorded", nullptr, [](Row row) { return row.intensity.recorded; });
  column("lp", nullptr, &ReflectionRow::correction);
  column("profile_error", nullptr, [](Row row) { return row.intensity.profile_error; });
  column("flags", nullptr, [](Row row) { return static_cast<std::uint8_t>(row.intensity.flags); });
}

void ResultsFile::reindex_reflections(std::span<const Mat3> cb_ops) {
  for (hsize_t first = 0; first < reflections_.rows(); first += reflections_per_write) {
    const hsize_t count = std::min<hsize_t>(reflections_per_write, reflections_.rows() - first);
    const std::vector<int> ids = reflections_.read<int>("id", first, count);
    std::vector<int> h = reflections_.read<int>("h", first, count);
    std::vector<int> k = reflections_.read<int>("k", first, count);
    std::vector<int> l = reflections_.read<int>("l", first, count);
    for (std::size_t i = 0; i < count; ++i) {
      const Miller index = reindexed({h[i], k[i], l[i]}, cb_ops[ids[i]]);
      std::tie(h[i], k[i], l[i]) = std::tie(index.h, index.k, index.l);
    }
    reflections_.write("h", first, h);
    reflections_.write("k", first, k);
    reflections_.write("l", first, l);
  }
}

void ResultsFile::write_scales(std::span<const FrameScale> scales) {
  frames_.append("scale", nullptr, scales, &FrameScale::scale);
  frames_.append("b_factor", "angstrom^2", scales, &FrameScale::b_factor);
  frames_.append("r_merge", nullptr, scales, [](const FrameScale& each) {
    return each.intensities > 0 ? each.deviations / each.intensities : NAN;
  });
}

ResultsFile::ReflectionRow ResultsFile::row_of(const StillsRun& run, const StoredStill& crystal,
                                               const PartialityModel& model, const Reflection& reflection) {
  const Vec3 q = crystal.still.a_matrix * to_vector(reflection.index);
  const float partiality = model.of(q, reflection.ewald_offset).partiality;
  return {.index = crystal.index_of(reflection),
          .frame = static_cast<float>(crystal.still.frame) + 0.5F,
          .centre = reflection.centre,
          .correction = still_correction(run.geometry, run.polarisation, q, reflection.centre),
          .intensity = {.box_sum = reflection.intensity,
                        .box_sigma = reflection.sigma,
                        .fitted = reflection.fitted,
                        .fitted_sigma = reflection.fitted_sigma,
                        .background = reflection.background,
                        .partiality = partiality,
                        .recorded = partiality}};
}

void ResultsFile::add_stills(const StillsRun& run, std::span<const StoredStill> crystals) {
  if (!waiting_frames_.empty()) write_frames();
  still_scales_.resize(frames_.rows(), {NAN, NAN});
  std::vector<std::pair<int, Lattice>> lattices;
  std::vector<std::size_t> first_rows{0};
  for (const StoredStill& crystal : crystals) {
    lattices.emplace_back(crystal.still.frame, lattice_of(crystal));
    first_rows.push_back(first_rows.back() + crystal.reflections.size());
    if (FrameScale& scale = still_scales_.at(crystal.still.frame - series_.first_frame);
        std::isnan(scale.scale))
      scale = scale_of(crystal.placement);
  }
  waiting_reflections_.resize(first_rows.back());
  for_each_index(crystals.size(), [&](std::size_t i) {
    const PartialityModel model(crystals[i].placement.fit);
    for (std::size_t row = first_rows[i]; const Reflection& each : crystals[i].reflections) {
      waiting_reflections_[row] = row_of(run, crystals[i], model, each);
      waiting_reflections_[row++].id = static_cast<int>(lattices_.rows() + i);
    }
  });
  append_lattices(lattices);
  append_fits(lattices_, crystals);
  write_reflections();
}

void ResultsFile::write_sweeps(const SeriesReduced& reduced) {
  std::vector<Sweep> sweeps = reduced.sweeps;
  std::vector<Mat3> cb_ops(sweeps.size(), identity());
  std::vector<FrameScale> scales(frames_.rows(), {NAN, NAN});
  for (const ScaledSweep& scaled :
       reduced.merged ? std::span(reduced.merged->sweeps) : std::span<const ScaledSweep>()) {
    if (scaled.dataset != reduced.dataset) continue;
    sweeps.at(scaled.place) = scaled.sweep;
    cb_ops.at(scaled.place) = scaled.merged_cb_op;
    if (scaled.sweep.is_further_lattice) continue;
    for (std::int64_t row = scaled.sweep.first_frame - series_.first_frame;
         const FrameScale scale : scaled.scales)
      scales.at(row++) = scale;
  }
  write_scales(scales);
  if (reduced.merged) reindex_reflections(cb_ops);
  Table table(entry_, "sweeps", "NXcollection");
  table.append("first_frame", nullptr, sweeps, &Sweep::first_frame);
  table.append("frames", nullptr, sweeps, &Sweep::frames);
  table.append("a_matrix", "1/angstrom", sweeps, [](const Sweep& each) { return by_rows(each.a_matrix); });
  table.append("rotation_axis", nullptr, sweeps, [](const Sweep& each) {
    return std::array{each.goniometer.axis.x, each.goniometer.axis.y, each.goniometer.axis.z};
  });
  table.append("mount", nullptr, sweeps,
               [](const Sweep& each) { return by_rows(each.goniometer.mount.value_or(identity() * NAN)); });
  table.append("mosaicity", "deg", sweeps,
               [](const Sweep& each) { return static_cast<float>(degrees(each.mosaicity_rad)); });
}

void ResultsFile::finish(const SeriesTotals& totals, const SeriesReduced& reduced) {
  write_frames();
  if (reduced.stills) write_scales(still_scales_);
  append_lattices({});  // so that even an empty table has its columns
  write_reflections();
  if (series_.mode == Mode::rotation) write_sweeps(reduced);
  if (totals.geometry) write_instrument(add_group(entry_, "instrument", "NXinstrument"), *totals.geometry);
  write_sample(add_group(entry_, "sample", "NXsample"), totals);
  file_.flush(H5F_SCOPE_LOCAL);
}

}  // namespace braggd
