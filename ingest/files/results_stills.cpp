#include "ingest/files/results_stills.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ingest/files/results_group.hpp"
#include "ingest/files/unmerged_file.hpp"

namespace braggd {
namespace {

/// Goes through the reflections' table, whose rows are in the order of their crystals.
class StoredReflections {
 public:
  explicit StoredReflections(const H5::H5File& file)
      : table_(file, "/entry/reflections"), rows_(table_.length_of("id")) {}

  std::vector<Reflection> of_crystal(hsize_t id) {
    std::vector<Reflection> own;
    while ((next_ < ids_.size() || read_block()) && ids_[next_] == static_cast<double>(id))
      own.push_back(block_[next_++]);
    return own;
  }

  [[nodiscard]] bool is_exhausted() const { return read_ == rows_ && next_ == ids_.size(); }

 private:
  bool read_block() {
    constexpr hsize_t rows_at_once = 1 << 16;
    const hsize_t count = std::min(rows_at_once, rows_ - read_);
    if (count == 0) return false;
    const auto column = [&](const char* name) {
      const std::vector<double> values = table_.rows(name, read_, count);
      return std::vector<float>(values.begin(), values.end());
    };
    const std::vector<float> h = column("h"), k = column("k"), l = column("l"), x = column("predicted_px_x"),
                             y = column("predicted_px_y"), fitted = column("int_prf"),
                             sigma = column("int_prf_errors");
    block_.clear();
    for (hsize_t i = 0; i < count; ++i) {
      if (!(norm({h[i], k[i], l[i]}) < implausible_index &&
            std::isfinite(fitted[i] + sigma[i] + x[i] + y[i])))
        throw InputError("its reflections are damaged");
      block_.push_back({.index = {static_cast<int>(h[i]), static_cast<int>(k[i]), static_cast<int>(l[i])},
                        .centre = {x[i], y[i]},
                        .fitted = fitted[i],
                        .fitted_sigma = sigma[i]});
    }
    ids_ = table_.rows("id", std::exchange(read_, read_ + count), count);
    next_ = 0;
    return true;
  }

  ResultsGroup table_;
  hsize_t rows_, read_{};
  std::vector<double> ids_;  // of the rows in `block_`
  std::vector<Reflection> block_;
  std::size_t next_{};
};

/// The crystals of some rows of the lattices' table, without their reflections.
std::vector<ListedCrystal> stored_crystals(const ResultsGroup& table, hsize_t first, hsize_t count,
                                           float wavelength) {
  const auto column = [&](const char* name, float otherwise) {
    return table.has(name) ? table.rows(name, first, count) : std::vector<double>(count, otherwise);
  };
  const std::vector<double> frames = table.rows("frame", first, count),
                            rows = table.rows("a_matrix", first, count, 9),
                            widths = table.rows("point_width", first, count),
                            mosaicities = table.rows("mosaicity", first, count),
                            bandwidths = column("bandwidth", 0),
                            wavelengths = column("wavelength", wavelength);
  const auto row_at = [&](std::size_t i) {
    return Vec3{static_cast<float>(rows[3 * i]), static_cast<float>(rows[3 * i + 1]),
                static_cast<float>(rows[3 * i + 2])};
  };
  std::vector<ListedCrystal> crystals;
  for (hsize_t i = 0; i < count; ++i) {
    const Mat3 a_matrix = transposed({row_at(3 * i), row_at(3 * i + 1), row_at(3 * i + 2)});
    if (!is_plausible_a_matrix(a_matrix) || !(frames[i] >= 0 && frames[i] < max_series_frames) ||
        !(wavelengths[i] > 0))
      throw InputError("its lattices are damaged");
    crystals.push_back({std::llround(frames[i]),
                        static_cast<float>(wavelengths[i]),
                        a_matrix,
                        {.size_variance = static_cast<float>(square(widths[i])),
                         .mosaic_variance = static_cast<float>(square(radians(mosaicities[i]))),
                         .bandwidth_variance = static_cast<float>(square(bandwidths[i]))}});
  }
  return crystals;
}

}  // namespace

void read_results_stills(const std::filesystem::path& results, float wavelength,
                         const CrystalSink& sink) try {
  constexpr hsize_t crystals_at_once = 4096;
  H5::Exception::dontPrint();
  const H5::H5File file(results, H5F_ACC_RDONLY);
  const ResultsGroup lattices(file, "/entry/lattices");
  StoredReflections reflections(file);
  const hsize_t count = lattices.length_of("frame");
  for (hsize_t id = 0; id < count;) {
    for (ListedCrystal& crystal :
         stored_crystals(lattices, id, std::min(crystals_at_once, count - id), wavelength)) {
      crystal.reflections = reflections.of_crystal(id++);
      sink(std::move(crystal));
    }
  }
  if (!reflections.is_exhausted()) throw InputError("its reflections are not those of its lattices");
} catch (const H5::Exception& error) {
  throw InputError(results.string() + ": the file is missing or damaged (" + error.getDetailMsg() + ")");
} catch (const InputError& error) {
  throw InputError(results.string() + ": " + error.what());
}

}  // namespace braggd
