#include "ingest/files/unmerged_mtz.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <gemmi/mtz.hpp>
#include <map>
#include <numeric>
#include <set>

#include "ingest/files/mtz_layout.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/files/xds_reflections.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "model/results/merged.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// A column that the file may lack. `at` returns `otherwise` if the column or the value is missing.
class MtzColumn {
 public:
  MtzColumn(const gemmi::Mtz& mtz, const std::string& label) : column_(mtz.column_with_label(label)) {}
  explicit operator bool() const { return column_ != nullptr; }
  [[nodiscard]] float at(int row, float otherwise = NAN) const {
    return column_ != nullptr && std::isfinite((*column_)[row]) ? (*column_)[row] : otherwise;
  }

 private:
  const gemmi::Mtz::Column* column_;
};

struct MtzRow {
  Observation observation;  // indexed in the file's own setting
  int batch{};
  float angle_deg{};
  bool is_partial{};  // a partial, as MOSFLM writes them, to be summed over adjacent batches
  bool is_flagged{};  // rejected by the program that wrote it
};

/// Combines another program's two estimates. The profile fit is the better for a weak reflection, and the
/// summation for a strong one. The fit's weight is 1 / (1 + (s / s0)³), where s is its I/sigma.
Intensity blend(Intensity summed, Intensity fitted) {
  constexpr float crossover_i_over_sigma = 20;  // s0, at which the weights are equal; empirical
  const auto is_measured = [](Intensity each) { return !std::isnan(each.value) && each.sigma > 0; };
  if (!is_measured(fitted)) return is_measured(summed) ? summed : Intensity{};
  if (!is_measured(summed)) return fitted;
  const float fitted_weight =
      1 / (1 + std::pow(std::max(fitted.value / fitted.sigma, 0.0F) / crossover_i_over_sigma, 3.0F));
  return {std::lerp(summed.value, fitted.value, fitted_weight),
          std::lerp(summed.sigma, fitted.sigma, fitted_weight)};
}

std::vector<MtzRow> usable_rows(const gemmi::Mtz& mtz) {
  const MtzColumn symmetry(mtz, "M/ISYM"), batch(mtz, "BATCH"), angle(mtz, "ROT"),
      fraction(mtz, "FRACTIONCALC");
  const MtzColumn summed(mtz, "I"), summed_sigma(mtz, "SIGI"), fitted(mtz, "IPR"),
      fitted_sigma(mtz, "SIGIPR");
  const MtzColumn x(mtz, "XDET"), y(mtz, "YDET"), correction(mtz, "LP"), flag(mtz, "FLAG");
  if (!batch || !((summed && summed_sigma) || (fitted && fitted_sigma)))
    throw InputError("it needs the columns BATCH, and I and SIGI or IPR and SIGIPR");
  constexpr int partial_flag = 256;  // M/ISYM is 256 M + ISYM, where M is 1 for a partial
  std::vector<MtzRow> rows;
  for (int row = 0; row < mtz.nreflections; ++row) {
    const auto [intensity, sigma] =
        blend({summed.at(row), summed_sigma.at(row)}, {fitted.at(row), fitted_sigma.at(row)});
    const auto [h, k, l] = mtz.get_hkl(row * mtz.columns.size());
    if (sigma == 0 || !(std::fabs(batch.at(row)) < implausible_batch)) continue;
    rows.push_back({{.index = {h, k, l},
                     .intensity = intensity,
                     .sigma = sigma,
                     .centre = {x.at(row, 0), y.at(row, 0)},
                     .recorded = fraction.at(row, 0) > 0 ? fraction.at(row) : 1,
                     .correction = correction.at(row, 1)},
                    static_cast<int>(batch.at(row)),
                    angle.at(row),
                    symmetry.at(row) >= partial_flag,
                    flag.at(row, 0) != 0});
  }
  return rows;
}

/// Sums each reflection's partials over consecutive batches. Returns the number of rows that were dropped
/// because their reflection is incomplete, or has a flagged part.
std::int64_t sum_partials(std::vector<MtzRow>& rows) {
  constexpr float least_total_fraction = 0.95F;  // below 1, since calculated partialities are inexact
  const auto partials =
      std::ranges::stable_partition(rows, [](const MtzRow& row) { return !row.is_partial; });
  std::ranges::stable_sort(partials, {},
                           [](const MtzRow& row) { return std::pair(row.observation.index, row.batch); });
  std::int64_t unusable = 0;
  auto kept = partials.begin();
  for (auto first = partials.begin(), next = first; first != partials.end(); first = next) {
    MtzRow whole = *first;
    Observation& sum = whole.observation;
    for (++next;
         next != partials.end() && next->observation.index == sum.index && next->batch == next[-1].batch + 1;
         ++next) {
      sum.intensity += next->observation.intensity;
      sum.sigma = std::hypot(sum.sigma, next->observation.sigma);
      sum.recorded += next->observation.recorded;
      whole.is_flagged |= next->is_flagged;
    }
    whole.batch += static_cast<int>(next - first) / 2;
    if (sum.recorded >= least_total_fraction && !whole.is_flagged) {
      *kept++ = whole;
    } else {
      unusable += next - first;
    }
  }
  rows.erase(kept, rows.end());
  return unusable;
}

/// Divides the batches into sweeps. Batches belong to one sweep while their angles are continuous, to within
/// half a frame. If the headers give no angles, a large gap in the batch numbers starts a new sweep.
std::vector<Sweep> sweeps_of(const gemmi::Mtz& mtz, std::span<const MtzRow> rows, const Sweep& blank) {
  // Both gaps are in batches, and empirical. They let a sweep span excluded batches, but separate sweeps
  // whose numbers were offset. Continuous angles are good evidence, so they may bridge the longer gap.
  constexpr int widest_gap = 50, widest_gap_with_angles = 500;
  constexpr double implausible_angle_deg = 1e6;
  constexpr float same_wavelength_within = 5e-5F;  // angstrom
  // In angstrom. A batch with a wavelength outside this range has the file's.
  constexpr float least_wavelength = 0.01F, most_wavelength = 20;
  std::map<int, const gemmi::Mtz::Batch*> headers;
  for (const gemmi::Mtz::Batch& header : mtz.batches) {
    if (std::fabs(header.phi_start()) + std::fabs(header.phi_end()) < implausible_angle_deg)
      headers[header.number] = &header;
  }
  std::set<int> batches;
  for (const MtzRow& row : rows) batches.insert(row.batch);
  std::vector<Sweep> sweeps;
  for (const int batch : batches) {
    Goniometer goniometer;
    float wavelength = blank.geometry.wavelength;
    // Batches count from 1, and frames from 0.
    const int frame = batch - 1;
    if (const auto header = headers.find(batch); header != headers.end()) {
      goniometer.step_rad = radians(header->second->phi_end() - header->second->phi_start());
      goniometer.start_rad = radians(header->second->phi_start()) - frame * goniometer.step_rad;
      if (const float own = header->second->wavelength(); own > least_wavelength && own < most_wavelength)
        wavelength = own;
    }
    const auto continues = [&](const Sweep& sweep) {
      if (std::fabs(sweep.geometry.wavelength - wavelength) > same_wavelength_within) return false;
      if (goniometer.step_rad == 0) return frame - (sweep.first_frame + sweep.frames) < widest_gap;
      const double jump = std::remainder(sweep.goniometer.angle_rad(frame) - goniometer.angle_rad(frame),
                                         2 * std::numbers::pi);
      return std::fabs(jump) < std::fabs(goniometer.step_rad) / 2 &&
             frame - (sweep.first_frame + sweep.frames) < widest_gap_with_angles;
    };
    if (sweeps.empty() || !continues(sweeps.back())) {
      sweeps.push_back(blank);
      sweeps.back().goniometer = goniometer;
      sweeps.back().geometry.wavelength = wavelength;
      sweeps.back().first_frame = frame;
    }
    Sweep& sweep = sweeps.back();
    sweep.frames = frame + 1 - sweep.first_frame;
    // Angles are stored in single precision, so a long sweep's step is taken from its two ends.
    const double first_rad = sweep.goniometer.angle_rad(static_cast<double>(sweep.first_frame));
    sweep.goniometer.step_rad +=
        std::remainder(goniometer.angle_rad(batch) - sweep.goniometer.angle_rad(batch),
                       2 * std::numbers::pi) /
        static_cast<double>(sweep.frames);
    sweep.goniometer.start_rad =
        first_rad - static_cast<double>(sweep.first_frame) * sweep.goniometer.step_rad;
  }
  return sweeps;
}

/// A row's observation, given its sweep and its frame position.
Observation placed(const MtzRow& row, std::span<const Sweep> sweeps) {
  Observation observation = row.observation;
  const Sweep& sweep = std::ranges::upper_bound(sweeps, row.batch - 1, {}, &Sweep::first_frame)[-1];
  observation.sweep = static_cast<int>(&sweep - sweeps.data());
  observation.frame = static_cast<float>(row.batch) - 0.5F;  // batch n spans frames n - 1 to n
  const double off_middle =
      (radians(row.angle_deg) - sweep.goniometer.angle_rad(observation.frame)) / sweep.goniometer.step_rad;
  constexpr double most_offset = 0.49;  // frames; keeps the observation inside its own batch
  if (std::fabs(off_middle) < 1)
    observation.frame += static_cast<float>(std::clamp(off_middle, -most_offset, most_offset));
  return observation;
}

UnmergedFile unmerged_from(gemmi::Mtz& mtz, const MakeStore& make_store) {
  for (gemmi::Mtz::Column& column : mtz.columns) boost::to_upper(column.label, std::locale::classic());
  const auto is_sane = [](float value) { return std::fabs(value) < implausible_index; };
  const gemmi::Mtz::Column* symmetry = mtz.column_with_label("M/ISYM");
  if (symmetry != nullptr && symmetry->idx >= 3) {
    for (const std::size_t column : {0UL, 1UL, 2UL, symmetry->idx}) {
      if (!std::all_of(mtz.columns[column].begin(), mtz.columns[column].end(), is_sane))
        throw InputError("its indices are damaged; export it again");
    }
  }
  if (!mtz.switch_to_original_hkl())
    throw InputError("it has no M/ISYM column, so it is already merged; give the unmerged file");
  const gemmi::Mtz::Dataset& described = mtz.dataset(mtz.column_with_label("M/ISYM")->dataset_id);
  const gemmi::UnitCell& cell = mtz.get_cell(described.id);
  if (mtz.spacegroup == nullptr || !is_plausible(cell))
    throw InputError("it has no cell or no space group; export it again with both");
  std::vector<MtzRow> rows = usable_rows(mtz);
  UnmergedFile file{{.observations = {make_store()}}, mtz.nreflections - std::ssize(rows)};
  file.unusable_rows += sum_partials(rows);
  file.unusable_rows +=
      static_cast<std::int64_t>(std::erase_if(rows, [](const MtzRow& row) { return row.is_flagged; }));
  const double wavelength = std::ranges::max(mtz.datasets, {}, &gemmi::Mtz::Dataset::wavelength).wavelength;
  file.dataset.sweeps =
      sweeps_of(mtz, rows,
                {.a_matrix = dual(from_gemmi(cell.orth.mat) * to_primitive_cb_op(*mtz.spacegroup)),
                 .geometry = {static_cast<float>(wavelength)},
                 .oriented = false});
  std::vector<Observation> observations(rows.size());
  std::ranges::transform(rows, observations.begin(),
                         [&](const MtzRow& row) { return placed(row, file.dataset.sweeps); });
  keep_on_primitive_cell(observations, cell, *mtz.spacegroup);
  file.unusable_rows += std::ssize(rows) - std::ssize(observations);
  file.dataset.observations.append(observations);
  return file;
}

}  // namespace

UnmergedFile parse_unmerged_mtz(std::vector<std::uint8_t> bytes, const MakeStore& make_store) try {
  check_mtz_layout(bytes);
  gemmi::Mtz mtz;
  gemmi::MemoryStream stream(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  mtz.read_stream(stream, /*with_data=*/true);
  bytes = std::vector<std::uint8_t>();  // frees the file's memory, now that gemmi has a copy
  UnmergedFile file = unmerged_from(mtz, make_store);
  file.dataset.has_wrong_rotation = std::ranges::count(mtz.history, wrong_rotation_remark) > 0;
  return file;
} catch (const std::system_error&) {
  throw;
} catch (const std::exception& error) {
  throw InputError(error.what());
}

UnmergedFile read_unmerged_file(const std::filesystem::path& path, const MakeStore& make_store) try {
  std::vector<std::uint8_t> bytes = read_file(path);
  if (is_xds_reflection_file(bytes)) return parse_xds_reflections(bytes, make_store);
  if (!is_mtz_file(bytes))
    throw InputError(
        "this is not an MTZ file, an XDS_ASCII.HKL or an INTEGRATE.HKL; give one such as unmerged.mtz");
  return parse_unmerged_mtz(std::move(bytes), make_store);
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
