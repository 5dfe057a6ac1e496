#include "ingest/files/image_stack.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "ingest/files/hdf5_image.hpp"
#include "support/errors.hpp"

namespace braggd::hdf5 {
namespace {

using Slab = ImageStack::Slab;

/// The file that an external link points to, and the path in it; both are empty for any other kind of link.
std::pair<std::string, std::string> link_target(const H5::Group& group, const std::string& name) {
  std::vector<char> value(4096);
  const char* file = "";
  const char* path = "";
  const bool external =
      H5Lget_val(group.getId(), name.c_str(), value.data(), value.size() - 1, H5P_DEFAULT) >= 0 &&
      H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &path) >= 0;
  return {external ? file : "", external ? path : ""};
}

/// Finds a data file as HDF5 does: relative to the folder of the file that refers to it, first by its whole
/// path and then by its file name alone.
std::filesystem::path located(const H5::H5Location& from, const std::filesystem::path& name) {
  const std::filesystem::path folder = std::filesystem::path(from.getFileName()).parent_path();
  std::error_code unreachable;
  for (const std::filesystem::path& path : {folder / name, folder / name.filename()}) {
    if (std::filesystem::is_regular_file(path, unreachable)) return path;
  }
  throw InputError("its data file " + name.string() + " is missing; put it beside the master file");
}

H5::DataSet open_images(const H5::Group& parent, const std::string& name) {
  if (const std::optional<H5::DataSet> dataset = find_dataset(parent, {name})) return *dataset;
  if (const auto [file, path] = link_target(parent, name); !file.empty()) {
    // HDF5 follows a link into a file with a SWMR writer only from another such file.
    const std::filesystem::path target = located(parent, file);
    if (const auto dataset = has_swmr_writer(target) ? find_dataset(open_root(target), {path}) : std::nullopt)
      return *dataset;
    throw InputError(target.string() + ": " + why_hdf5_cannot_open());
  }
  if (H5Lexists(parent.getId(), name.c_str(), H5P_DEFAULT) > 0)
    throw InputError(name + ": " + why_hdf5_cannot_open());
  throw InputError("there are no images at '" + name + "' in " + parent.getFileName() +
                   "; check that the data files belong to this master file");
}

/// The error message for a missing source file; empty if the file exists.
std::string why_missing(const H5::DataSet& from, const std::string& name) try {
  if (name != ".") located(from, name);
  return "";
} catch (const InputError& error) {
  return error.what();
}

H5::Group open_source_file(const H5::DataSet& from, const std::string& name) try {
  return open_root(name == "." ? from.getFileName() : located(from, name).string());
} catch (const H5::Exception&) {
  throw InputError(name + ": " + why_hdf5_cannot_open());
}

template <class Get>
std::string mapping_name(Get get, const H5::DSetCreatPropList& layout, std::size_t mapping) {
  std::string name(std::max<ssize_t>(get(layout.getId(), mapping, nullptr, 0), 0), '\0');
  get(layout.getId(), mapping, name.data(), name.size() + 1);
  return name;
}

/// The selection of `space` along each dimension; empty if the selection is irregular. Closes `space`.
std::vector<Slab> slabs_of(hid_t space, const std::vector<hsize_t>& extents) {
  std::vector<Slab> slabs;
  std::array<std::array<hsize_t, H5S_MAX_RANK>, 4> hyperslab{};
  const bool all = H5Sget_select_type(space) == H5S_SEL_ALL;
  const bool regular = !all && H5Sget_simple_extent_ndims(space) == std::ssize(extents) &&
                       H5Sget_regular_hyperslab(space, hyperslab[0].data(), hyperslab[1].data(),
                                                hyperslab[2].data(), hyperslab[3].data()) >= 0;
  H5Sclose(space);
  for (std::size_t i = 0; (all || regular) && i < extents.size(); ++i)
    slabs.push_back(all ? Slab{0, 1, extents[i], 1}
                        : Slab{hyperslab[0][i], hyperslab[1][i], hyperslab[2][i], hyperslab[3][i]});
  return slabs;
}

/// The position of `index` among the slab's selected indices; empty if it is not selected.
std::optional<hsize_t> place_in(const Slab& slab, hsize_t index) {
  if (index < slab.start) return std::nullopt;
  const hsize_t block = slab.count == 1 ? 0 : (index - slab.start) / slab.stride;
  const hsize_t within = index - slab.start - block * slab.stride;
  return block < slab.count && within < slab.block ? std::optional(block * slab.block + within)
                                                   : std::nullopt;
}

bool takes_first_channel(std::span<const Slab> slabs) { return slabs.size() != 4 || place_in(slabs[1], 0); }

bool covers_image(std::span<const Slab> slabs, ImageSize size) {
  const auto covers = [](const Slab& slab, int length) {
    return place_in(slab, length - 1) == static_cast<hsize_t>(length - 1);
  };
  return slabs.size() >= 2 && takes_first_channel(slabs) && covers(slabs.back(), size.width) &&
         covers(slabs[slabs.size() - 2], size.height);
}

Bitmap pixels_outside(const std::vector<std::vector<Slab>>& pieces, ImageSize size) {
  std::vector<bool> mapped(size.pixels());
  for (const std::vector<Slab>& slabs : pieces) {
    for (int y = 0; y < size.height; ++y) {
      if (!slabs.empty() && !place_in(slabs[slabs.size() - 2], y)) continue;
      for (int x = 0; x < size.width; ++x) {
        if (slabs.empty() || place_in(slabs.back(), x)) mapped[y * size.width + x] = true;
      }
    }
  }
  return Bitmap::where(size, [&](std::size_t i) { return !mapped[i]; });
}

/// Writes a flag into each flagged pixel of an uncompressed frame. For signed pixels the flag is the lowest
/// value, which means masked under either convention for negative values. For floats, all ones is a NaN.
Frame with_flags(Frame frame, const Bitmap& flagged) {
  std::vector<std::uint8_t> bytes(frame.data.span.begin(), frame.data.span.end());
  const ImageFormat& format = frame.format;
  const bool is_signed_integer = format.negatives != Negatives::none && frame.values == StoredValues::counts;
  const std::uint32_t flag = is_signed_integer ? format.all_ones() / 2 + 1 : format.all_ones();
  std::uint8_t* pixel = bytes.data();
  for (int y = 0; y < format.size.height; ++y) {
    for (int x = 0; x < format.size.width; ++x, pixel += format.pixel_bytes) {
      if (flagged.view().at(x, y)) std::memcpy(pixel, &flag, format.pixel_bytes);
    }
  }
  frame.data = share(std::move(bytes));
  return frame;
}

}  // namespace

ImageStack::ImageStack(const H5::Group& parent, const std::string& name, int depth)
    : dataset_(open_images(parent, name)), size_(image_size(dataset_)) {
  const std::vector<hsize_t> extents = shape(dataset_);
  if (extents.size() > 2 && extents.front() > max_series_frames)
    throw InputError("it has more frames than a series may; split it");
  count_ = extents.size() == 2 ? 1 : static_cast<std::int64_t>(extents.front());
  if (is_virtual()) follow_sources(dataset_.getCreatePlist(), depth);
}

ImageFile ImageStack::location() const {
  return {.path = std::filesystem::absolute(dataset_.getFileName()).lexically_normal(),
          .dataset = dataset_.getObjName(),
          .dimensions = static_cast<int>(shape(dataset_).size())};
}

void ImageStack::follow_sources(const H5::DSetCreatPropList& layout, int depth) {
  constexpr int deepest = 4;  // more levels than writers use; the limit ends a circular reference
  if (depth == deepest)
    throw InputError("its virtual datasets are nested too deeply; check that none refers to itself");
  std::size_t count = 0;
  H5Pget_virtual_count(layout.getId(), &count);
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const ImageStack>> sources;
  std::vector<Mapping> whole;
  std::map<std::int64_t, std::string> absent;  // by first image: why its file cannot be opened
  bool is_plain = true;                        // whether HDF5 can safely assemble the images
  std::vector<std::vector<Slab>> pieces;
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<Slab> in_virtual = slabs_of(H5Pget_virtual_vspace(layout.getId(), i), shape(dataset_));
    const std::pair names(mapping_name(H5Pget_virtual_filename, layout, i),
                          mapping_name(H5Pget_virtual_dsetname, layout, i));
    const bool is_pattern = (names.first + names.second).find("%b") != std::string::npos;  // a file pattern
    const bool is_whole = in_virtual.size() > 2 && covers_image(in_virtual, size_);
    if (const std::string why = is_whole && !is_pattern ? why_missing(dataset_, names.first) : "";
        !why.empty()) {
      absent.emplace(in_virtual.front().start, why);
      continue;
    }
    if (takes_first_channel(in_virtual)) pieces.push_back(in_virtual);
    if (is_pattern) continue;
    // Every channel's sources are opened, to catch a circular reference that would make HDF5 loop.
    std::shared_ptr<const ImageStack>& source = sources[names];
    if (!source)
      source = std::make_shared<const ImageStack>(open_source_file(dataset_, names.first), names.second,
                                                  depth + 1);
    const std::vector<Slab> in_source =
        slabs_of(H5Pget_virtual_srcspace(layout.getId(), i), shape(source->dataset_));
    is_plain &= !in_source.empty() && !source->is_virtual();
    if (is_whole && source->size_ == size_ && covers_image(in_source, size_))
      whole.push_back(
          {in_virtual.front(), in_source.size() == 2 ? Slab{0, 1, 1, 1} : in_source.front(), source});
  }
  if (!absent.empty()) {
    if (whole.size() != pieces.size()) throw InputError(absent.begin()->second);
    take_as_aborted(whole, absent.begin()->first, absent.begin()->second);
  }
  if (whole.size() == pieces.size()) {
    mappings_ = std::move(whole);
  } else if (is_plain) {
    unmapped_ = pixels_outside(pieces, size_);
  } else {
    throw InputError(
        "its images are pieced together from virtual datasets or irregular selections; copy them into a "
        "plain dataset");
  }
}

/// An aborted collection lacks only its last files. Throws InputError if a file that is present holds
/// later images, since the absent file must then have been mislaid.
void ImageStack::take_as_aborted(std::span<const Mapping> present, std::int64_t first_absent,
                                 const std::string& why) {
  const auto ends_before = [&](const Mapping& each) {
    const Slab& slab = each.in_virtual;
    return slab.start + (slab.count - 1) * slab.stride + slab.block <= static_cast<hsize_t>(first_absent);
  };
  if (present.empty() || !std::ranges::all_of(present, ends_before)) throw InputError(why);
  why_absent_ = why;
  first_absent_ = first_absent;
}

std::pair<const ImageStack*, std::int64_t> ImageStack::source_of(std::int64_t index) const {
  for (const auto& [in_virtual, in_source, source] : *mappings_) {
    if (const std::optional<hsize_t> place = place_in(in_virtual, index))
      return {source.get(),
              in_source.start + *place / in_source.block * in_source.stride + *place % in_source.block};
  }
  return {nullptr, 0};
}

bool ImageStack::is_unwritten(std::int64_t index) const {
  if (index >= first_absent_.value_or(count_)) return true;
  if (!mappings_) return !is_written(dataset_, index);
  const auto [source, place] = source_of(index);
  return source != nullptr && source->is_unwritten(place);
}

std::int64_t ImageStack::count_written() const {
  constexpr std::int64_t most_examined = 1000000;  // bounds the time to open a file
  // Unwritten images beyond that limit count as written, and fail one by one as they are read.
  const std::int64_t last = first_absent_.value_or(count_);
  std::int64_t count = last;
  while (count > 0 && last - count < most_examined && is_unwritten(count - 1)) --count;
  return count;
}

std::optional<std::int64_t> ImageStack::first_number() const {
  const std::vector<double> number = number_attribute(dataset_, "image_nr_low");
  return number.size() == 1 ? std::optional(std::llround(number.front())) : std::nullopt;
}

Frame ImageStack::locate(std::int64_t index) const {
  if (unmapped_) return with_flags(with_data(locate_image(dataset_, index, chunks_)), *unmapped_);
  if (!mappings_) return locate_image(dataset_, index, chunks_);
  const auto [source, place] = source_of(index);
  if (source == nullptr) throw InputError("the image was never written");
  return source->locate(place);
}

}  // namespace braggd::hdf5
