// A series in an NXmx master file and its data files.
#include <spdlog/spdlog.h>
#include <map>
#include <mutex>

#include "ingest/files/image_stack.hpp"
#include "ingest/files/nxmx_header.hpp"
#include "ingest/files/open_series.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The names of the image datasets. `data` is preferred to data_000001 and so on, because a virtual dataset
/// may select only some of the data files' images.
std::vector<std::string> stack_names(const H5::Group& data) {
  std::vector<std::string> names;
  for (hsize_t i = 0; i < data.getNumObjs(); ++i) {
    const std::string name = data.getObjnameByIdx(i);
    if (name.starts_with("data_") && name.find_first_not_of("0123456789", 5) == std::string::npos)
      names.push_back(name);
  }
  if (!names.empty() && !hdf5::find_dataset(data, {"data"})) return names;
  const std::string signal = hdf5::text_attribute(data, "signal");
  return {data.nameExists("data") || signal.empty() ? "data" : signal};
}

H5::Group required_group(const H5::Group& parent, const std::string& nx_class, const char* usual_name) {
  if (const std::optional<H5::Group> group = hdf5::find_group(parent, nx_class, usual_name)) return *group;
  if (parent.nameExists(usual_name)) throw InputError(usual_name + (": " + hdf5::why_hdf5_cannot_open()));
  throw InputError("it has no " + nx_class + " group; is it the master file?");
}

class NxmxSeries final : public StoredSeries {
 public:
  explicit NxmxSeries(const H5::Group& root)
      : entry_(required_group(root, "NXentry", "entry")), header_(read_nxmx_header(entry_)) {
    const H5::Group data = required_group(entry_, "NXdata", "data");
    const std::vector<std::string> names = stack_names(data);
    std::int64_t files_absent = 0;
    for (const std::string& name : names) {
      try {
        add(hdf5::ImageStack(data, name));
      } catch (const InputError& error) {  // the file is missing, or its writer never closed it
        if (stacks_.empty()) throw;
        if (files_absent++ == 0) why_absent_ = error.what();
        continue;
      }
      // An aborted collection lacks only its last files. A file that is missing before this one has been
      // mislaid.
      if (files_absent > 0) throw InputError(why_absent_);
    }
    if (recorded_ == 0) throw InputError("it has no images; give the master file of a series that has ended");
    if (why_absent_.empty()) why_absent_ = stacks_.begin()->second.why_absent();
    look_at_pixels();
    // A virtual dataset may select only some of the detector's images, so nimages × ntrigger does not apply.
    if (stacks_.begin()->second.is_virtual()) header_.frames_expected = end_;
    states_count_ = header_.frames_expected.has_value();
    // With no stated count, each missing file is taken to be as long as the first.
    header_.frames_expected = std::max(
        end_, header_.frames_expected.value_or(end_ + files_absent * stacks_.begin()->second.count()));
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }
  [[nodiscard]] std::int64_t frames_recorded() const override { return recorded_; }

  [[nodiscard]] const std::string& why_absent() const { return why_absent_; }
  [[nodiscard]] bool states_count() const { return states_count_; }

  /// Without a stated count, a file that is still open for writing may yet grow.
  [[nodiscard]] bool is_whole() const {
    return recorded_ >= header_.frames_expected && why_absent_.empty() &&
           (states_count_ || !hdf5::has_swmr_writer(stacks_.rbegin()->second.location().path));
  }

  [[nodiscard]] bool has_frame(std::int64_t number) const override {
    const auto& [first, stack] = *std::prev(stacks_.upper_bound(number));
    return number < first + stack.count();
  }

  [[nodiscard]] std::vector<ImageFile> image_files() const override {
    const std::scoped_lock lock(mutex_);
    std::vector<ImageFile> files;
    for (const auto& [first, stack] : stacks_) files.emplace_back(stack.location()).first_frame = first;
    return files;
  }

  [[nodiscard]] Frame frame(std::int64_t number) const override { return with_data(locate(number)); }

  [[nodiscard]] Frame locate(std::int64_t number) const override try {
    const std::scoped_lock lock(mutex_);  // HDF5's C++ layer is for one thread at a time
    H5::Exception::dontPrint();
    const auto& [first, stack] = *std::prev(stacks_.upper_bound(number));
    Frame frame = stack.locate(number - first);
    frame.number = number;
    if (frame.format.negatives != Negatives::none && !why_negatives_unknown_.empty())
      throw InputError(why_negatives_unknown_);
    if (frame.format.negatives == Negatives::flags && has_noise_) frame.format.negatives = Negatives::noise;
    return frame;
  } catch (const H5::Exception& error) {
    throw InputError("HDF5 cannot read what describes the image: " + error.getDetailMsg());
  }

 private:
  /// Appends a stack. Its `image_nr_low` sets its first frame number, so that a short file does not shift the
  /// frames of the next file.
  void add(hdf5::ImageStack stack) {
    header_.size = header_.size.value_or(stack.size());
    if (stack.unmapped()) mask_too(*stack.unmapped());
    if (stack.count() == 0) return;
    std::int64_t first = end_;
    if (!stacks_.empty() && stack.first_number() && stacks_.begin()->second.first_number())
      first = std::max(first, *stack.first_number() - *stacks_.begin()->second.first_number());
    end_ = first + stack.count();
    if (end_ > max_series_frames) throw InputError("it has more frames than a series may; split it");
    if (const std::int64_t written = stack.count_written(); written > 0) recorded_ = first + written;
    stacks_.emplace(first, std::move(stack));
  }

  /// Judges by the last image, so that the result does not depend on which frame is read first.
  void look_at_pixels() try {
    header_.has_float_pixels = stacks_.begin()->second.has_floats();
    try {
      const Frame image = frame(recorded_ - 1);
      has_noise_ = image.format.negatives != Negatives::none && negatives_are_noise(entry_, image);
    } catch (const InputError&) {
      has_noise_ = negatives_are_noise(
          entry_, {.format = {.pixel_bytes = stacks_.begin()->second.pixel_bytes()}, .fault = "unread"});
    }
  } catch (const H5::Exception& error) {
    why_negatives_unknown_ = "HDF5 cannot read what negative pixels mean: " + error.getDetailMsg();
  }

  /// Masks the pixels that a virtual dataset leaves unmapped. They read as all ones, which outside the
  /// detector's mask means an overload.
  void mask_too(Bitmap unmapped) {
    if (!header_.mask || header_.mask->size != unmapped.size) return;
    unmapped.add(*header_.mask);
    header_.mask = std::make_shared<const Bitmap>(std::move(unmapped));
  }

  mutable std::mutex mutex_;
  bool has_noise_{};  // negative pixels are noise, and not flags
  bool states_count_{};
  std::string why_absent_;             // why the last data files cannot be opened; empty if they can
  std::string why_negatives_unknown_;  // empty if it is known what they mean
  H5::Group entry_;
  SeriesHeader header_;
  std::map<std::int64_t, hdf5::ImageStack> stacks_;  // by their first frame
  std::int64_t end_{};                               // one past the last frame that the stacks have room for
  std::int64_t recorded_{};                          // one past the last frame that was written
};

std::unique_ptr<NxmxSeries> read_master(const std::filesystem::path& master) try {
  H5::Exception::dontPrint();
  return std::make_unique<NxmxSeries>(hdf5::open_root(master));
} catch (const InputError& error) {
  throw InputError(master.string() + ": " + error.what());
} catch (const H5::Exception& error) {
  throw InputError(master.string() + ": " + hdf5::why_hdf5_cannot_open() + " (" + error.getDetailMsg() + ")");
}

}  // namespace

std::unique_ptr<StoredSeries> open_nxmx(const std::filesystem::path& master) {
  std::unique_ptr<NxmxSeries> series = read_master(master);
  if (!series->why_absent().empty())
    spdlog::warn("the frames from {} on are taken as not sent, since {}", series->frames_recorded(),
                 series->why_absent());
  return series;
}

GrowingSeries open_growing_nxmx(const std::filesystem::path& master) {
  if (!std::filesystem::exists(master))
    throw InputError(master.string() + ": there is no such file; check the path");
  std::unique_ptr<NxmxSeries> series = read_master(master);
  const bool is_whole = series->is_whole(), states_count = series->states_count();
  return {std::move(series), is_whole, states_count};
}

}  // namespace braggd
