// A series in plain HDF5 or CXI files, whose layout a CrystFEL geometry describes.
#include <spdlog/spdlog.h>

#include <map>
#include <mutex>

#include "ingest/files/hdf5_image.hpp"
#include "ingest/files/image_stack.hpp"
#include "ingest/files/mask_file.hpp"
#include "ingest/files/open_series.hpp"

namespace braggd {
namespace {

std::vector<double> values_of_shots(const H5::Group& root, const std::string& path) {
  const std::optional<H5::DataSet> dataset = path.empty() ? std::nullopt : hdf5::find_dataset(root, {path});
  return hdf5::numbers(dataset, /*allows_nan=*/true);
}

/// The median of a value that is stated for each shot. Shots that lack it have NaN there.
std::optional<double> median_of_shots(const H5::Group& root, const std::string& path) {
  std::vector<double> values = values_of_shots(root, path);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const double median = values[values.size() / 2];
  if (values.front() < values.back())
    spdlog::info("{} goes from {:.6g} to {:.6g}; its median, {:.6g}, is taken for the series", path,
                 values.front(), values.back(), median);
  return median;
}

class StackSeries final : public StoredSeries {
 public:
  StackSeries(const std::vector<std::filesystem::path>& files, const DetectorLayout& layout)
      : paths_(layout.paths) {
    std::int64_t end = 0;
    for (const std::filesystem::path& path : files) {
      files_.push_back({std::filesystem::absolute(path), end, paths_.images});
      end += frames_in_last_file();
    }
    if (end == 0 || end > max_series_frames)
      throw InputError(files.front().string() + ": it has no images, or more than a series may");
    header_.frames_expected = end;
    const Frame first = frame(0);
    header_.size = first.format.size;
    header_.has_float_pixels = first.values == StoredValues::floats;
    has_noise_ = first.format.negatives != Negatives::none && hdf5::has_negative_noise(first);
    if (paths_.layer_height > 0 &&
        hdf5::image_size(root_.openDataSet(paths_.images)).height != paths_.layer_height)
      throw InputError(files.front().string() + ": the panels must reach the last row of its layers");
    read_header(layout);
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }
  [[nodiscard]] std::vector<ImageFile> image_files() const override { return files_; }

  [[nodiscard]] Frame frame(std::int64_t number) const override { return with_data(locate(number)); }

  [[nodiscard]] Frame locate(std::int64_t number) const override try {
    const std::scoped_lock lock(mutex_);  // HDF5's C++ layer is for one thread at a time
    H5::Exception::dontPrint();
    const ImageFile& file = std::ranges::upper_bound(files_, number, {}, &ImageFile::first_frame)[-1];
    open(file.path);
    const std::int64_t index = number - file.first_frame;
    Frame frame = paths_.layer_height > 0 ? hdf5::locate_layers(root_.openDataSet(paths_.images), index)
                                          : stack_->locate(index);
    frame.number = number;
    if (frame.format.negatives == Negatives::flags && has_noise_) frame.format.negatives = Negatives::noise;
    frame.wavelength_ratio = wavelength_ratio(index);
    return frame;
  } catch (const H5::Exception& error) {
    throw InputError("HDF5 cannot read what describes the image: " + error.getDetailMsg());
  }

 private:
  /// For a shot of the open file. A shot whose value is missing, or is no pulse's, has the series'
  /// wavelength.
  [[nodiscard]] float wavelength_ratio(std::int64_t index) const {
    constexpr double widest_jitter = 0.1;  // far more than an XFEL's
    if (!header_.stated.wavelength || index >= std::ssize(shots_)) return 1;
    const double wavelength = paths_.wavelength.empty()
                                  ? electronvolt_angstroms / (shots_[index] * paths_.electronvolts_per_unit)
                                  : shots_[index] * paths_.angstroms_per_unit;
    const double ratio = wavelength / *header_.stated.wavelength;
    return std::fabs(ratio - 1) < widest_jitter ? static_cast<float>(ratio) : 1;
  }

  /// Only one file is open at a time, since a run may have a file for each frame.
  void open(const std::string& path) const {
    if (path == open_path_) return;
    open_path_.clear();
    root_ = H5::H5File(path, H5F_ACC_RDONLY).openGroup("/");
    if (!hdf5::find_dataset(root_, {paths_.images}))
      throw InputError("it has no dataset " + paths_.images + ", which the geometry names");
    stack_.emplace(root_, paths_.images);
    shots_ = values_of_shots(root_, paths_.wavelength.empty() ? paths_.photon_energy : paths_.wavelength);
    open_path_ = path;
  }

  std::int64_t frames_in_last_file() try {
    open(files_.back().path);
    files_.back().dimensions = stack_->location().dimensions;
    return stack_->count();
  } catch (const InputError& error) {
    throw InputError(files_.back().path + ": " + error.what());
  } catch (const H5::Exception&) {
    throw InputError(files_.back().path + ": " + hdf5::why_hdf5_cannot_open());
  }

  /// From the file of the first frame, which must be open.
  void read_header(const DetectorLayout& layout) {
    if (const auto energy = median_of_shots(root_, paths_.photon_energy); energy > 0)
      header_.stated.wavelength = electronvolt_angstroms / (*energy * paths_.electronvolts_per_unit);
    if (const auto wavelength = median_of_shots(root_, paths_.wavelength))
      header_.stated.wavelength = *wavelength * paths_.angstroms_per_unit;
    if (const auto length = median_of_shots(root_, paths_.camera_length))
      header_.camera_length_mm = *length * paths_.millimetres_per_unit;
    Bitmap mask = Bitmap::cleared(*header_.size);
    for (const StatedMask& each : layout.masks) {
      if (each.file.empty()) mask.add_corner(read_stated_mask(open_path_, each, paths_.layer_height > 0));
    }
    header_.mask = std::make_shared<const Bitmap>(std::move(mask));
  }

  StackPaths paths_;
  std::vector<ImageFile> files_;
  SeriesHeader header_;
  bool has_noise_{};  // negative pixels are noise, and not flags
  mutable std::mutex mutex_;
  mutable std::string open_path_;
  mutable H5::Group root_;
  mutable std::optional<hdf5::ImageStack> stack_;
  mutable std::vector<double> shots_;  // the open file's wavelengths or photon energies
};

}  // namespace

std::unique_ptr<StoredSeries> open_stacks(const std::vector<std::filesystem::path>& files,
                                          const DetectorLayout& layout) {
  H5::Exception::dontPrint();
  return std::make_unique<StackSeries>(files, layout);
}

}  // namespace braggd
