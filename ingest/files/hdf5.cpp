#include "ingest/files/hdf5.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/errors.hpp"

namespace braggd::hdf5 {
namespace {

bool is_numeric(const H5::AbstractDs& data) {
  return data.getTypeClass() == H5T_INTEGER || data.getTypeClass() == H5T_FLOAT;
}
bool is_one_string(const H5::AbstractDs& data) {
  return data.getTypeClass() == H5T_STRING && data.getSpace().getSimpleExtentNpoints() == 1;
}

std::string without_padding(const std::string& text) { return text.substr(0, text.find('\0')); }

/// The encoding of a dataset whose chunks are whole images, if the workers decode it.
std::optional<Encoding> direct_encoding(const H5::DataSet& dataset, const std::vector<hsize_t>& one_image) {
  const H5::DSetCreatPropList layout = dataset.getCreatePlist();
  if (layout.getLayout() != H5D_CHUNKED || layout.getNfilters() != 1) return std::nullopt;
  std::vector<hsize_t> chunk(one_image.size());
  layout.getChunk(static_cast<int>(chunk.size()), chunk.data());
  if (chunk != one_image || dataset.getIntType().getOrder() == H5T_ORDER_BE) return std::nullopt;

  std::array<unsigned, 8> parameters{};
  std::size_t count = parameters.size();
  const H5Z_filter_t filter =
      H5Pget_filter2(layout.getId(), 0, nullptr, &count, parameters.data(), 0, nullptr, nullptr);
  if (filter == bitshuffle_filter && parameters[4] == bitshuffle_with_lz4) return Encoding::bitshuffle_lz4;
  if (filter == lz4_filter) return Encoding::lz4;
  return std::nullopt;
}

void read_chunk(const H5::DataSet& dataset, const std::vector<hsize_t>& start, Frame& frame) {
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(dataset.getId(), start.data(), &size) < 0 || size == 0) {
    throw InputError("the image was never written");
  }
  std::vector<std::uint8_t> bytes(size);
  std::uint32_t skipped_filters = 0;
  if (H5Dread_chunk(dataset.getId(), H5P_DEFAULT, start.data(), &skipped_filters, bytes.data()) < 0) {
    throw InputError("the image's chunk cannot be read");
  }
  if ((skipped_filters & 1U) != 0) frame.encoding = Encoding::raw;
  frame.data = share(std::move(bytes));
}

void read_through_filters(const H5::DataSet& dataset, const std::vector<hsize_t>& start,
                          const std::vector<hsize_t>& count, Frame& frame) {
  const H5::DataSpace selection = dataset.getSpace();
  selection.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
  H5::IntType little_endian;
  little_endian.copy(dataset.getIntType());
  little_endian.setOrder(H5T_ORDER_LE);
  std::vector<std::uint8_t> bytes(frame.format.bytes());
  dataset.read(bytes.data(), little_endian, H5::DataSpace(static_cast<int>(count.size()), count.data()),
               selection);
  frame.data = share(std::move(bytes));
}

}  // namespace

bool is_hdf5(const std::filesystem::path& path) {
  H5::Exception::dontPrint();
  return H5Fis_hdf5(path.c_str()) > 0;
}

std::optional<H5::Group> find_group(const H5::Group& parent, const std::string& nx_class) {
  for (hsize_t i = 0; i < parent.getNumObjs(); ++i) {
    try {
      const H5::Group group = parent.openGroup(parent.getObjnameByIdx(i));
      if (text_attribute(group, "NX_class") == nx_class) return group;
    } catch (const H5::Exception&) {
      continue;  // a dataset, or a broken link
    }
  }
  return std::nullopt;
}

std::optional<H5::DataSet> find_dataset(const H5::Group& parent, std::initializer_list<std::string> paths) {
  for (const std::string& path : paths) {
    try {
      return parent.openDataSet(path);
    } catch (const H5::Exception&) {
      continue;
    }
  }
  return std::nullopt;
}

std::vector<hsize_t> shape(const H5::DataSet& dataset) {
  const H5::DataSpace space = dataset.getSpace();
  std::vector<hsize_t> extents(space.getSimpleExtentNdims());
  space.getSimpleExtentDims(extents.data());
  return extents;
}

std::vector<double> numbers(const std::optional<H5::DataSet>& dataset) {
  if (!dataset || !is_numeric(*dataset)) return {};
  std::vector<double> values(dataset->getSpace().getSimpleExtentNpoints());
  dataset->read(values.data(), H5::PredType::NATIVE_DOUBLE);
  return values;
}

std::optional<double> first_number(const std::optional<H5::DataSet>& dataset) {
  const std::vector<double> values = numbers(dataset);
  return values.empty() || !std::isfinite(values.front()) ? std::nullopt : std::optional(values.front());
}

std::string text(const std::optional<H5::DataSet>& dataset) {
  std::string value;
  if (dataset && is_one_string(*dataset)) dataset->read(value, dataset->getStrType());
  return without_padding(value);
}

std::string text_attribute(const H5::H5Object& object, const char* name) {
  if (!object.attrExists(name)) return "";
  const H5::Attribute attribute = object.openAttribute(name);
  std::string value;
  if (is_one_string(attribute)) attribute.read(attribute.getStrType(), value);
  return without_padding(value);
}

std::vector<double> number_attribute(const H5::H5Object& object, const char* name) {
  if (!object.attrExists(name)) return {};
  const H5::Attribute attribute = object.openAttribute(name);
  if (!is_numeric(attribute)) return {};
  std::vector<double> values(attribute.getSpace().getSimpleExtentNpoints());
  attribute.read(H5::PredType::NATIVE_DOUBLE, values.data());
  return values;
}

Frame read_image(const H5::DataSet& dataset, hsize_t index) try {
  std::vector<hsize_t> count = shape(dataset);
  const auto edge = [&](std::size_t from_end) {
    return static_cast<std::int64_t>(count[count.size() - from_end]);
  };
  if (count.size() < 2 || !is_plausible_size(edge(1), edge(2)))
    throw InputError("the image's size is beyond the limit");
  const auto pixel_bytes = static_cast<int>(dataset.getDataType().getSize());
  if (dataset.getTypeClass() != H5T_INTEGER || (pixel_bytes != 1 && pixel_bytes != 2 && pixel_bytes != 4)) {
    throw InputError("pixels must be integers of 8, 16 or 32 bits");
  }
  std::fill(count.begin(), count.end() - 2, 1);
  std::vector<hsize_t> start(count.size());
  start.front() = index;

  Frame frame{.format = {{static_cast<int>(edge(1)), static_cast<int>(edge(2))}, pixel_bytes}};
  if (const std::optional<Encoding> encoding = direct_encoding(dataset, count)) {
    frame.encoding = *encoding;
    read_chunk(dataset, start, frame);
  } else {
    read_through_filters(dataset, start, count, frame);
  }
  return frame;
} catch (const H5::Exception& error) {
  throw InputError("HDF5 cannot read the image: " + error.getDetailMsg());
}

}  // namespace braggd::hdf5
