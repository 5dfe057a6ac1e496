#include "output/mtz_files.hpp"

#include <fmt/format.h>

#define GEMMI_WRITE_IMPLEMENTATION
#include <gemmi/mtz.hpp>

#include "model/experiment/gemmi_types.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

struct ColumnName {
  const char* label;
  char type;
};

/// An MTZ with no reflections, whose columns are H, K, L and then `columns`.
gemmi::Mtz empty_mtz(const std::string& space_group, const Cell& cell, float wavelength,
                     std::span<const ColumnName> columns) {
  gemmi::Mtz mtz(/*with_base=*/true);
  mtz.title = "From braggd " BRAGGD_VERSION;
  mtz.spacegroup = gemmi::find_spacegroup_by_name(space_group);
  mtz.add_dataset("braggd").wavelength = wavelength;
  mtz.set_cell_for_all(gemmi::UnitCell(cell));
  for (const auto& [label, type] : columns)
    mtz.add_column(label, type, /*dataset_id=*/-1, /*pos=*/-1, /*expand_data=*/false);
  return mtz;
}

constexpr std::array<ColumnName, 7> merged_columns{{{"IMEAN", 'J'},
                                                    {"SIGIMEAN", 'Q'},
                                                    {"I(+)", 'K'},
                                                    {"SIGI(+)", 'M'},
                                                    {"I(-)", 'K'},
                                                    {"SIGI(-)", 'M'},
                                                    {"FreeR_flag", 'I'}}};
constexpr std::array<ColumnName, 6> amplitude_columns{
    {{"F", 'F'}, {"SIGF", 'Q'}, {"F(+)", 'G'}, {"SIGF(+)", 'L'}, {"F(-)", 'G'}, {"SIGF(-)", 'L'}}};
constexpr std::array<ColumnName, 12> map_columns{{{"F", 'F'},
                                                  {"SIGF", 'Q'},
                                                  {"FreeR_flag", 'I'},
                                                  {"FOM", 'W'},
                                                  {"FC", 'F'},
                                                  {"PHIC", 'P'},
                                                  {"FWT", 'F'},
                                                  {"PHWT", 'P'},
                                                  {"DELFWT", 'F'},
                                                  {"PHDELWT", 'P'},
                                                  {"FAN", 'F'},
                                                  {"PHAN", 'P'}}};
constexpr std::array<ColumnName, 10> unmerged_columns{{{"M/ISYM", 'Y'},
                                                       {"BATCH", 'B'},
                                                       {"I", 'J'},
                                                       {"SIGI", 'Q'},
                                                       {"SCALEUSED", 'R'},
                                                       {"FRACTIONCALC", 'R'},
                                                       {"XDET", 'R'},
                                                       {"YDET", 'R'},
                                                       {"ROT", 'R'},
                                                       {"LP", 'R'}}};

void begin_row(gemmi::Mtz& mtz, Miller index) {
  const Vec3 hkl = to_vector(index);
  mtz.data.insert(mtz.data.end(), {hkl.x, hkl.y, hkl.z});
  ++mtz.nreflections;
}

void add_measurements(gemmi::Mtz& mtz, std::initializer_list<Intensity> measurements) {
  for (const auto [value, sigma] : measurements)
    mtz.data.insert(mtz.data.end(), {sigma > 0 ? value : NAN, sigma > 0 ? sigma : NAN});
}

void add_merged_row(gemmi::Mtz& mtz, const MergedReflection& reflection) {
  begin_row(mtz, reflection.index);
  add_measurements(mtz, {reflection.mean, reflection.plus, reflection.minus});
  mtz.data.push_back(static_cast<float>(reflection.free_flag));
}

/// The rows must be in order of index.
void write_sorted(gemmi::Mtz& mtz, const std::filesystem::path& path) {
  mtz.sort_order = {1, 2, 3};
  std::string bytes;
  mtz.write_to_string(bytes);
  write_whole(path, [&](std::ofstream& file) { file << bytes; });
}

/// The format allows 30 lines of history, each one record long. The summary has whatever does not fit.
std::vector<std::string> mtz_history(const Provenance& provenance) {
  constexpr std::size_t most_lines = 30, width = 79;
  std::vector<std::string> lines = provenance.lines(width);
  if (lines.size() <= most_lines) return lines;
  lines.resize(most_lines);
  lines.back() = "... the rest is in summary.json";
  return lines;
}

/// The rotation from the laboratory frame to the Cambridge frame, which has x along the beam and z along the
/// spindle.
Mat3 to_cambridge_frame(const Sweep& sweep) {
  const Vec3 y = unit(cross(sweep.goniometer.axis, sweep.geometry.beam));
  return transposed({cross(y, sweep.goniometer.axis), y, sweep.goniometer.axis});
}

/// The orientation matrix U in A = UB. It rotates Busing and Levy's crystal frame, which has x along a* and
/// b* in the xy plane, to the frame of `a_matrix`.
Mat3 u_matrix(const Mat3& a_matrix) {
  const Vec3 z = unit(cross(a_matrix.a, a_matrix.b));
  return {unit(a_matrix.a), cross(z, unit(a_matrix.a)), z};
}

/// The header fields that all batches of a sweep share. The numbers are positions in the integer and real
/// arrays of CCP4's orientation block.
gemmi::Mtz::Batch batch_header(const Sweep& sweep, const gemmi::UnitCell& cell) {
  gemmi::Mtz::Batch batch;
  const auto put = [&](int place, std::initializer_list<float> values) {
    std::ranges::copy(values, batch.floats.begin() + place);
  };
  // The crystal's number, the scan axis' number, and the counts of goniostat axes and of detectors are all 1.
  for (const int place : {12, 15, 17, 19}) batch.ints[place] = 1;
  batch.ints[14] = 2;  // three-dimensional data
  batch.axes = {"AXIS"};
  batch.set_dataset_id(1);
  batch.set_cell(cell);
  batch.set_wavelength(sweep.geometry.wavelength);
  const Mat3 to_cambridge = to_cambridge_frame(sweep);
  const Mat3 u = sweep.oriented ? u_matrix(to_cambridge * sweep.a_matrix) : identity();
  const Vec3 source = -(to_cambridge * sweep.geometry.beam);
  const Detector& detector = sweep.geometry.detector;
  put(6, {u.a.x, u.a.y, u.a.z, u.b.x, u.b.y, u.b.z, u.c.x, u.c.y, u.c.z});  // U matrix
  put(21, {static_cast<float>(degrees(sweep.mosaicity_rad))});              // mosaicity
  put(38, {0, 0, 1});                                                       // scan axis
  put(47, {static_cast<float>(degrees(sweep.goniometer.step_rad))});        // rotation range of one batch
  put(59, {0, 0, 1});                                                       // first goniostat axis
  put(80, {-1, 0, 0, source.x, source.y, source.z});                        // ideal and actual source vectors
  // The detector's distance, its tilt, and its limits in pixels.
  put(111, {distance_mm(detector), 0, 0, static_cast<float>(detector.width), 0,
            static_cast<float>(detector.height)});
  return batch;
}

void add_batches(const MergedData& data, gemmi::Mtz& mtz) {
  constexpr int phi_start_place = 36;  // in the orientation block; the end angle follows it
  for (const ScaledSweep& scaled : data.sweeps) {
    const Sweep& sweep = scaled.sweep;
    gemmi::Mtz::Batch batch = batch_header(sweep, mtz.cell);
    for (std::int64_t frame = sweep.first_frame; frame < sweep.first_frame + sweep.frames; ++frame) {
      batch.number = static_cast<int>(frame + scaled.batch_offset);
      batch.title = fmt::format("Batch {}", batch.number);
      for (const int edge : {0, 1})
        batch.floats[phi_start_place + edge] =
            static_cast<float>(degrees(sweep.goniometer.angle_rad(static_cast<double>(frame + edge))));
      mtz.batches.push_back(batch);
    }
  }
}

using UnmergedRow = std::array<float, 13>;  // H, K, L and the ten `unmerged_columns`

/// Writes the rows of an unmerged MTZ. Observations must be added in the order of their unique indices.
class RowWriter {
 public:
  RowWriter(const MergedData& data, const gemmi::SpaceGroup* group, std::ofstream& file)
      : data_(data), asu_(group), operations_(group->operations()), file_(file) {
    extremes_[0].fill(std::numeric_limits<float>::max());
    extremes_[1].fill(std::numeric_limits<float>::lowest());
  }

  void add(const Observation& each) {
    const ScaledSweep& scaled = data_.sweeps[each.sweep];
    const auto [index, isym] = asu_.to_asu(to_gemmi(each.index), operations_);
    if (index != index_) flush();
    index_ = index;
    const Vec3 hkl = to_vector(from_gemmi(index));
    rows_.push_back({hkl.x, hkl.y, hkl.z, static_cast<float>(isym),
                     static_cast<float>(scaled.sweep.first_frame + scaled.sweep.place_of(each.frame) +
                                        scaled.batch_offset),
                     each.intensity, each.sigma, each.scale, each.recorded, each.centre.x, each.centre.y,
                     static_cast<float>(degrees(scaled.sweep.goniometer.angle_rad(each.frame))),
                     each.correction});
  }

  void flush() {
    std::ranges::sort(rows_);
    for (const UnmergedRow& row : rows_) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        extremes_[0][i] = std::min(extremes_[0][i], row[i]);
        extremes_[1][i] = std::max(extremes_[1][i], row[i]);
      }
    }
    file_.write(reinterpret_cast<const char*>(rows_.data()),
                std::ssize(rows_) * std::ptrdiff_t{sizeof(UnmergedRow)});
    rows_.clear();
  }

  /// A row of each column's minimum, and a row of each column's maximum.
  [[nodiscard]] const std::array<UnmergedRow, 2>& extremes() const { return extremes_; }

 private:
  const MergedData& data_;
  gemmi::ReciprocalAsu asu_;
  gemmi::GroupOps operations_;
  std::ofstream& file_;
  gemmi::Op::Miller index_{};
  std::vector<UnmergedRow> rows_;  // the rows for `index_` that are not yet written
  std::array<UnmergedRow, 2> extremes_{};
};

constexpr std::size_t record_bytes = 80;  // fixed by the MTZ format

/// The MTZ header for rows that were written directly. gemmi can describe only the rows that it holds, so it
/// is given two rows that span each column's range. The NCOL and RESO records are then corrected. The BATCH
/// records are rewritten too, because gemmi always numbers them from 1.
std::string header_records(gemmi::Mtz& mtz, const std::array<UnmergedRow, 2>& extremes,
                           const MergedData& data) {
  mtz.set_data(extremes.front().data(), 2 * extremes.front().size());
  std::string written;
  mtz.write_to_string(written);
  std::string header;
  const auto add = [&](const std::string& record) { header += fmt::format("{:80}", record); };
  const ShellStatistics& range = data.report.statistics.overall;
  // The header follows the file's first record and the two stand-in rows.
  std::string_view rest = std::string_view(written).substr(record_bytes + sizeof(extremes));
  for (; !rest.starts_with("END"); rest.remove_prefix(record_bytes)) {
    if (rest.starts_with("NCOL")) {
      add(fmt::format("NCOL {:8} {:12} {:8}", mtz.columns.size(), data.observations.count,
                      mtz.batches.size()));
    } else if (rest.starts_with("RESO")) {
      add(fmt::format("RESO {:<20.12f} {:<20.12f}", 1 / square(range.d_max), 1 / square(range.d_min)));
    } else if (!rest.starts_with("BATCH")) {
      header += rest.substr(0, record_bytes);
    }
  }
  constexpr std::size_t batches_per_record = 12;  // six characters each, after the keyword
  for (std::size_t first = 0; first < mtz.batches.size(); first += batches_per_record) {
    std::string record = "BATCH ";
    for (std::size_t i = first; i < std::min(first + batches_per_record, mtz.batches.size()); ++i)
      record += fmt::format("{:6}", mtz.batches[i].number);
    add(record);
  }
  return header += rest;
}

/// Writes the file's first record, which gives the position of the header in 4-byte words. A position that
/// does not fit 32 bits is written as -1, with the 64-bit value after the machine stamp.
void write_opening(std::int64_t values, std::ofstream& file) {
  constexpr int first_data_word = 21;  // words count from 1, and this record takes 20
  const std::int64_t header_word = first_data_word + values;
  const bool is_small = header_word <= std::numeric_limits<std::int32_t>::max();
  struct {
    std::array<char, 4> magic{'M', 'T', 'Z', ' '};
    std::int32_t header_word{};
    std::int32_t little_endian = 0x4144;  // the machine stamp for little-endian IEEE numbers
    std::array<char, record_bytes - 12> large_header_word{};
  } opening{.header_word = is_small ? static_cast<std::int32_t>(header_word) : -1};
  if (!is_small) std::memcpy(opening.large_header_word.data(), &header_word, sizeof(header_word));
  file.write(reinterpret_cast<const char*>(&opening), sizeof(opening));
}

}  // namespace

void write_merged_mtz(const MergedData& data, const std::filesystem::path& path) {
  gemmi::Mtz mtz = empty_mtz(data.report.space_group, data.report.cell, data.wavelength, merged_columns);
  for (const MergedReflection& each : data.reflections) add_merged_row(mtz, each);
  write_sorted(mtz, path);
}

void write_final_mtz(const FinishedData& data, const Provenance& provenance,
                     const std::filesystem::path& path) {
  std::vector<ColumnName> columns(merged_columns.begin(), merged_columns.end());
  columns.insert(columns.end(), amplitude_columns.begin(), amplitude_columns.end());
  gemmi::Mtz mtz = empty_mtz(data.space_group, data.cell, data.wavelength, columns);
  mtz.history = mtz_history(provenance);
  for (const FinalReflection& each : data.reflections) {
    add_merged_row(mtz, each);
    add_measurements(mtz, {each.f_mean, each.f_plus, each.f_minus});
  }
  write_sorted(mtz, path);
}

void write_maps_mtz(const FinishedData& data, const Provenance& provenance,
                    const std::filesystem::path& path) {
  gemmi::Mtz mtz = empty_mtz(data.space_group, data.cell, data.wavelength, map_columns);
  mtz.title += ": a first look, not a refinement";
  mtz.history = mtz_history(provenance);
  const auto add_phased = [&](const std::optional<std::complex<float>>& value) {
    mtz.data.push_back(value ? std::abs(*value) : NAN);
    mtz.data.push_back(value ? static_cast<float>(degrees(std::arg(*value))) : NAN);
  };
  auto measured = data.reflections.begin();
  for (const MapReflection& each : data.map->reflections) {
    while (measured->index != each.index) ++measured;
    begin_row(mtz, each.index);
    add_measurements(mtz, {measured->f_mean});
    mtz.data.insert(mtz.data.end(), {static_cast<float>(measured->free_flag), each.figure_of_merit});
    add_phased(each.model);
    add_phased(each.density);
    add_phased(each.difference);
    add_phased(each.anomalous);
  }
  write_sorted(mtz, path);
}

void write_difference_mtz(const FinishedData& data, const DifferenceMap& map, const Provenance& provenance,
                          const std::filesystem::path& path) {
  gemmi::Mtz mtz = empty_mtz(data.space_group, data.cell, data.wavelength,
                             std::array<ColumnName, 2>{{{"DELFWT", 'F'}, {"PHDELWT", 'P'}}});
  mtz.history = mtz_history(provenance);
  for (const auto& [index, coefficient] : map.terms) {
    begin_row(mtz, index);
    mtz.data.insert(mtz.data.end(),
                    {std::abs(coefficient), static_cast<float>(degrees(std::arg(coefficient)))});
  }
  write_sorted(mtz, path);
}

void write_unmerged_mtz(const MergedData& data, const std::filesystem::path& path) {
  gemmi::Mtz mtz = empty_mtz(data.report.space_group, data.report.cell, data.wavelength, unmerged_columns);
  mtz.sort_order = {1, 2, 3, 4, 5};
  if (data.has_wrong_rotation) mtz.history = {wrong_rotation_remark};
  add_batches(data, mtz);
  write_whole(path, [&](std::ofstream& file) {
    write_opening(data.observations.count * std::ssize(mtz.columns), file);
    RowWriter rows(data, mtz.spacegroup, file);
    data.observations.for_each_block([&](std::span<const Observation> block) {
      for (const Observation& each : block) rows.add(each);
    });
    rows.flush();
    file << header_records(mtz, rows.extremes(), data);
  });
}

}  // namespace braggd
