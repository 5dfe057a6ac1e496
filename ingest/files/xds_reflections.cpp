#include "ingest/files/xds_reflections.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <map>

#include "ingest/files/xds_header.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

std::string_view as_text(ByteSpan file) { return {reinterpret_cast<const char*>(file.data()), file.size()}; }

class XdsLines {
 public:
  explicit XdsLines(std::string_view text) : rest_(text) {}

  /// Empty at the line that begins with `last`. Throws InputError if the file ends before that line.
  std::optional<std::string_view> next_before(std::string_view last) {
    const std::size_t end = rest_.find('\n');
    const std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++number_;
    if (line.starts_with(last)) return std::nullopt;
    if (end == std::string_view::npos)
      throw InputError(fmt::format("it ends before {}, so it is cut short; copy it again", last));
    return line;
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("line {} {}, so the file is damaged; copy it again", number_, why));
  }

 private:
  std::string_view rest_;
  std::int64_t number_{};
};

/// The items that are read. All but the last are in the order of INTEGRATE.HKL's columns.
enum class XdsItem { h, k, l, intensity, sigma, x, y, frame, correction, peak, set };
constexpr std::array xds_item_names{"H",  "K",  "L",   "IOBS", "SIGMA(IOBS)", "XD",
                                    "YD", "ZD", "RLP", "PEAK", "ISET"};
constexpr std::size_t most_xds_columns = 64;  // XDS writes 21 at most

/// Each item's column, counted from 1. It is 0 if the file lacks the item.
using XdsColumns = std::array<std::size_t, xds_item_names.size()>;

bool is_from_integrate(const XdsHeader& header) { return header.text("FORMAT").empty(); }

XdsColumns columns_of(const XdsHeader& header) {
  if (is_from_integrate(header)) return {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0};
  if (header.text("MERGE") == "TRUE") throw InputError("it is already merged; give the unmerged file");
  XdsColumns columns{};
  for (std::size_t item = 0; item < columns.size(); ++item) {
    const std::string keyword = std::string("ITEM_") + xds_item_names.at(item);
    const double column = header.number(keyword).value_or(0);
    if (column >= 1 && column <= most_xds_columns) {
      columns.at(item) = static_cast<std::size_t>(column);
    } else if (item <= static_cast<std::size_t>(XdsItem::sigma)) {
      throw InputError("its header has no usable " + keyword + "; export it again");
    }
  }
  return columns;
}

/// The row's observation, whose `sweep` is XSCALE's input set. Empty if the row cannot be used.
std::optional<Observation> parse_xds_row(std::string_view line, const XdsColumns& columns,
                                         const XdsLines& lines) {
  constexpr double implausible_value = 1e18;  // its square would not fit a float
  std::array<double, most_xds_columns + 1> values{};
  for (std::size_t column = 1, last = std::ranges::max(columns); column <= last; ++column) {
    const std::optional<double> value = take_xds_number(line);
    // Fortran writes stars for a number that is too wide for its field, and NaN for one that is none.
    if (!value && (line.starts_with('*') || line.starts_with("NaN") || line.starts_with("Inf")))
      return std::nullopt;
    if (!value) lines.fail(fmt::format("has no number in column {}", column));
    if (std::fabs(*value) > implausible_value) return std::nullopt;
    values.at(column) = *value;
  }
  const auto item = [&](XdsItem which, float otherwise = 0) {
    const std::size_t column = columns.at(static_cast<std::size_t>(which));
    return column > 0 ? static_cast<float>(values.at(column)) : otherwise;
  };
  const auto whole = [&](XdsItem which) {
    if (std::fabs(item(which)) > implausible_index || item(which) != std::round(item(which)))
      lines.fail("has an impossible index");
    return static_cast<int>(item(which));
  };
  if (!(item(XdsItem::sigma) > 0) || std::fabs(item(XdsItem::frame)) > implausible_batch) return std::nullopt;
  // XDS puts the first pixel's centre at (1, 1), and gives the recorded fraction in percent.
  return Observation{.index = {whole(XdsItem::h), whole(XdsItem::k), whole(XdsItem::l)},
                     .sweep = whole(XdsItem::set),
                     .frame = item(XdsItem::frame),
                     .intensity = item(XdsItem::intensity),
                     .sigma = item(XdsItem::sigma),
                     .centre = {item(XdsItem::x, 0.5F) - 0.5F, item(XdsItem::y, 0.5F) - 0.5F},
                     .recorded = item(XdsItem::peak, 100) / 100,
                     .correction = item(XdsItem::correction, 1)};
}

const gemmi::SpaceGroup& space_group_of(const XdsHeader& header, const gemmi::UnitCell& cell) {
  // XDS writes 0 for a space group that it does not know yet.
  const auto number = static_cast<int>(std::max(header.number("SPACE_GROUP_NUMBER").value_or(1), 1.0));
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_number(number);
  if (group == nullptr) throw InputError("its SPACE_GROUP_NUMBER is not a space group's; export it again");
  // The angles tell rhombohedral axes from hexagonal ones.
  return *gemmi::find_spacegroup_by_name(group->hm, cell.alpha, cell.gamma);
}

/// A reflection's scattering vector as it was recorded.
Vec3 recorded_q(const Observation& observation, const Sweep& sweep) {
  return project(sweep.goniometer.rotation_to_zero(observation.frame),
                 sweep.a_matrix * to_vector(observation.index));
}

/// Whether the sweep's orientation puts most of its reflections on the Ewald sphere. It need not, if another
/// program wrote the file or reindexed it.
bool fits_ewald_sphere(const Sweep& sweep, std::span<const Observation> observations) {
  constexpr float widest_miss_rad = 0.05F;  // 3 degrees: more than a crystal drifts
  const auto fitting = std::ranges::count_if(observations, [&](const Observation& each) {
    const Vec3 q = recorded_q(each, sweep);
    return std::fabs(dot(unit(q), sweep.geometry.beam) + norm(q) * sweep.geometry.wavelength / 2) <
           widest_miss_rad;
  });
  return sweep.geometry.wavelength > 0 && 2 * fitting > std::ssize(observations);
}

/// The observations must be on the primitive cell, which `cb_op` leads to from `cell`.
Sweep sweep_of(const XdsHeader& header, std::span<const Observation> observations,
               const gemmi::UnitCell& cell, const Mat3& cb_op) {
  constexpr double same_volume = 0.1;  // relative; a set's own cell differs a little from the common one
  const auto [first, last] = std::ranges::minmax(observations, {}, &Observation::frame);
  // A reflection's centre may lie a little outside the frames that recorded it.
  std::vector<double> range = header.numbers("DATA_RANGE", 2);
  if (range.empty() || range[0] > range[1]) range = {1, implausible_batch};
  const auto frame_of = [&](const Observation& each) {
    return static_cast<std::int64_t>(std::clamp<double>(std::floor(each.frame), range[0] - 1, range[1] - 1));
  };
  Sweep sweep{
      .geometry = header.geometry(),
      .goniometer = header.goniometer(),
      .first_frame = frame_of(first),
      .frames = frame_of(last) - frame_of(first) + 1,
      .mosaicity_rad = static_cast<float>(radians(header.number("REFLECTING_RANGE_E.S.D.").value_or(0)))};
  if (const std::optional<Mat3> axes = header.crystal_axes();
      axes && std::fabs(determinant(*axes) / cell.volume - 1) < same_volume) {
    sweep.a_matrix = dual(*axes * cb_op);
    if (fits_ewald_sphere(sweep, observations)) return sweep;
  }
  // Only the angles remain, from which the orientation can be recovered in the default frame.
  sweep.a_matrix = dual(from_gemmi(cell.orth.mat) * cb_op);
  sweep.geometry.beam = Geometry{}.beam;
  sweep.goniometer.axis = default_rotation_axis;
  sweep.oriented = false;
  return sweep;
}

/// INTEGRATE corrects as if the beam were not polarised, and its header does not say whether it was.
void correct_polarisation(std::span<Observation> observations, const Sweep& sweep) {
  constexpr std::array tube_wavelengths{0.5609F, 0.7107F, 1.3414F, 1.5418F, 1.7902F, 2.2909F};  // Ag to Cr
  constexpr float same_line = 0.002F;  // angstrom; spans K-alpha 1 and the mean of the doublet
  constexpr float fraction = 0.99F;    // in the horizontal plane, as at a synchrotron
  const float wavelength = sweep.geometry.wavelength;
  const bool is_tube = std::ranges::any_of(
      tube_wavelengths, [&](float line) { return std::fabs(wavelength - line) < same_line; });
  if (is_tube || !sweep.oriented) {
    spdlog::warn("INTEGRATE.HKL does not state the polarisation; the beam is taken to have none");
    return;
  }
  spdlog::warn(
      "INTEGRATE.HKL does not state the polarisation; it is taken to be {} in the plane of XDS's x and z",
      fraction);
  for (Observation& each : observations) {
    const Vec3 ray = unit(sweep.geometry.beam + recorded_q(each, sweep) * wavelength);
    const float unpolarised = (1 + square(dot(ray, sweep.geometry.beam))) / 2;
    const float factor =
        unpolarised / ((1 - 2 * fraction) * (1 - square(ray.y)) + 2 * fraction * unpolarised);
    each.intensity *= factor;
    each.sigma *= factor;
    each.correction *= factor;
  }
}

/// Renumbers a sweep's frames to follow the dataset's last, as the sets of XSCALE all count from 1.
void append_sweep(Dataset& dataset, Sweep sweep, std::span<Observation> observations) {
  const std::int64_t next = dataset.sweeps.empty()
                                ? sweep.first_frame
                                : dataset.sweeps.back().first_frame + dataset.sweeps.back().frames;
  const std::int64_t shift = std::max<std::int64_t>(next - sweep.first_frame, 0);
  sweep.first_frame += shift;
  sweep.goniometer.start_rad -= static_cast<double>(shift) * sweep.goniometer.step_rad;
  if (static_cast<double>(std::abs(sweep.first_frame + sweep.frames)) > implausible_batch)
    throw InputError("its frame numbers are damaged; copy it again");
  for (Observation& each : observations) {
    each.sweep = static_cast<int>(dataset.sweeps.size());
    each.frame += static_cast<float>(shift);
  }
  dataset.sweeps.push_back(std::move(sweep));
  dataset.observations.append(observations);
}

}  // namespace

bool is_xds_reflection_file(ByteSpan file) {
  return as_text(file).starts_with("!FORMAT=XDS_ASCII") ||
         as_text(file).starts_with("!OUTPUT_FILE=INTEGRATE.HKL");
}

UnmergedFile parse_xds_reflections(ByteSpan file, const MakeStore& make_store) {
  XdsLines lines(as_text(file));
  XdsHeader header;
  while (const auto line = lines.next_before("!END_OF_HEADER")) header.add_line(*line);
  const XdsColumns columns = columns_of(header);
  const std::vector<double> constants = header.numbers("UNIT_CELL_CONSTANTS", 6);
  const auto is_angle = [](double degrees) { return degrees > 1 && degrees < 179; };
  gemmi::UnitCell cell;
  if (!constants.empty() && std::all_of(constants.begin() + 3, constants.end(), is_angle))
    cell.set(constants[0], constants[1], constants[2], constants[3], constants[4], constants[5]);
  if (!is_plausible(cell)) throw InputError("its header has no usable UNIT_CELL_CONSTANTS; export it again");
  const gemmi::SpaceGroup& group = space_group_of(header, cell);

  // INTEGRATE leaves it to CORRECT to reject reflections of which too little was recorded.
  const auto least_recorded = static_cast<float>(header.number("MINPK").value_or(0)) / 100;
  UnmergedFile unmerged{{.observations = {make_store()}}};
  std::map<int, std::vector<Observation>> by_set;
  while (const auto line = lines.next_before("!END_OF_DATA")) {
    if (line->starts_with('!') || line->find_first_not_of(" \t\r") == std::string_view::npos) continue;
    ++unmerged.unusable_rows;
    if (const auto row = parse_xds_row(*line, columns, lines); row && row->recorded >= least_recorded)
      by_set[row->sweep].push_back(*row);
  }
  for (auto& [set, observations] : by_set) {
    keep_on_primitive_cell(observations, cell, group);
    if (observations.empty()) continue;
    const Sweep sweep = sweep_of(header.of_set(set), observations, cell, to_primitive_cb_op(group));
    if (is_from_integrate(header)) correct_polarisation(observations, sweep);
    append_sweep(unmerged.dataset, sweep, observations);
  }
  if (unmerged.dataset.sweeps.empty())
    throw InputError("it has no usable reflection; check the run of XDS that wrote it");
  unmerged.unusable_rows -= unmerged.dataset.observations.count;
  return unmerged;
}

}  // namespace braggd
