#include <map>
#include <mutex>

#include "ingest/files/nxmx_header.hpp"
#include "ingest/files/open_series.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

/// The file that an external link points to; the link's own name for any other.
std::string link_target(const H5::Group& group, const std::string& name) {
  std::vector<char> value(4096);
  const char* file = nullptr;
  const bool external =
      H5Lget_val(group.getId(), name.c_str(), value.data(), value.size() - 1, H5P_DEFAULT) >= 0 &&
      H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, nullptr) >= 0;
  return external ? file : name;
}

/// data_000001 and so on if there are any, since their chunks can be read directly; else `data`.
std::vector<std::string> stack_names(const H5::Group& data) {
  std::vector<std::string> names;
  for (hsize_t i = 0; i < data.getNumObjs(); ++i) {
    const std::string name = data.getObjnameByIdx(i);
    if (name.starts_with("data_") && name.find_first_not_of("0123456789", 5) == std::string::npos)
      names.push_back(name);
  }
  return names.empty() ? std::vector<std::string>{"data"} : names;
}

H5::Group required_group(const H5::Group& parent, const std::string& nx_class, const char* usual_name) {
  if (const std::optional<H5::Group> group = hdf5::find_group(parent, nx_class)) return *group;
  if (!parent.nameExists(usual_name))
    throw InputError("it has no " + nx_class + " group; is it the master file?");
  return parent.openGroup(usual_name);
}

class NxmxSeries final : public StoredSeries {
 public:
  explicit NxmxSeries(const std::filesystem::path& master) : file_(master, H5F_ACC_RDONLY) {
    const H5::Group entry = required_group(file_, "NXentry", "entry");
    header_ = read_nxmx_header(entry);
    const H5::Group data = required_group(entry, "NXdata", "data");
    std::int64_t frames = 0;
    for (const std::string& name : stack_names(data)) {
      const std::optional<H5::DataSet> stack = hdf5::find_dataset(data, {name});
      if (!stack) throw InputError("its images in " + link_target(data, name) + " cannot be opened");
      const std::vector<hsize_t> shape = hdf5::shape(*stack);
      if (shape.size() < 3) throw InputError(name + " is not a stack of images");
      if (shape.front() > 0) stacks_.emplace(frames, *stack);
      frames += static_cast<std::int64_t>(shape.front());
      const auto width = static_cast<std::int64_t>(shape.back());
      const auto height = static_cast<std::int64_t>(shape[shape.size() - 2]);
      if (!is_plausible_size(width, height)) throw InputError("its images' size is beyond the limit");
      header_.size = ImageSize{static_cast<int>(width), static_cast<int>(height)};
    }
    header_.frames_expected = frames;
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }

  [[nodiscard]] Frame frame(std::int64_t number) const override {
    const std::scoped_lock lock(mutex_);  // HDF5's C++ layer is for one thread at a time
    H5::Exception::dontPrint();
    const auto& [first, stack] = *std::prev(stacks_.upper_bound(number));
    Frame frame = hdf5::read_image(stack, number - first);
    frame.number = number;
    return frame;
  }

 private:
  mutable std::mutex mutex_;
  H5::H5File file_;
  std::map<std::int64_t, H5::DataSet> stacks_;  // by their first frame
  SeriesHeader header_;
};

}  // namespace

std::unique_ptr<StoredSeries> open_nxmx(const std::filesystem::path& master) try {
  H5::Exception::dontPrint();
  return std::make_unique<NxmxSeries>(master);
} catch (const InputError& error) {
  throw InputError(master.string() + ": " + error.what());
} catch (const H5::Exception& error) {
  throw InputError(master.string() + ": HDF5 cannot read it: " + error.getDetailMsg());
}

}  // namespace braggd
