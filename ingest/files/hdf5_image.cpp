#include "ingest/files/hdf5_image.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <numeric>

#include "codec/decode.hpp"
#include "support/errors.hpp"

namespace braggd::hdf5 {
namespace {

std::optional<Encoding> filter_encoding(H5Z_filter_t filter, std::span<const unsigned> parameters) {
  if (filter == lz4_filter) return Encoding::lz4;
  if (filter != bitshuffle_filter || parameters.size() < 5) return std::nullopt;
  if (parameters[4] == bitshuffle_with_lz4) return Encoding::bitshuffle_lz4;
  if (parameters[4] == bitshuffle_with_zstd) return Encoding::bitshuffle_zstd;
  return std::nullopt;
}

/// The uncompressed size of a chunk of the dataset being read; 0 if unknown. The filter refuses a chunk that
/// unpacks to less, because HDF5 would read past its end.
thread_local std::uint64_t plain_chunk_bytes;

/// The decompression filter, which HDF5 calls when an image cannot be read as one direct chunk. Returns the
/// number of uncompressed bytes, or 0 on failure.
template <H5Z_filter_t Filter>
std::size_t undo_filter(unsigned flags, std::size_t count, const unsigned* parameters, std::size_t bytes,
                        std::size_t* room, void** buffer) try {
  constexpr std::size_t chunk_header_bytes = 12;  // the uncompressed size in 8, and the block size in 4
  const std::optional<Encoding> encoding = filter_encoding(Filter, {parameters, count});
  if ((flags & H5Z_FLAG_REVERSE) == 0 || !encoding || bytes < chunk_header_bytes) return 0;
  const ByteSpan chunk(static_cast<const std::uint8_t*>(*buffer), bytes);
  const std::uint64_t size = boost::endian::load_big_u64(chunk.data());
  const unsigned width = Filter == lz4_filter ? 1 : parameters[2];
  if (size == 0 || size < plain_chunk_bytes || size > 4 * max_image_pixels ||
      (width != 1 && width != 2 && width != 4))
    return 0;
  std::unique_ptr<void, decltype(&H5free_memory)> plain(H5allocate_memory(size, /*clear=*/false),
                                                        H5free_memory);
  if (!plain) return 0;
  decode({.format = {{static_cast<int>(size / width), 1}, static_cast<int>(width)},
          .encoding = *encoding,
          .data = {chunk}},
         static_cast<std::uint8_t*>(plain.get()));
  H5free_memory(std::exchange(*buffer, plain.release()));
  return *room = size;
} catch (const std::exception&) {
  return 0;
}

template <H5Z_filter_t Filter>
void register_filter(const char* name) {
  const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                            .id = Filter,
                            .encoder_present = 1,
                            .decoder_present = 1,
                            .name = name,
                            .can_apply = nullptr,
                            .set_local = nullptr,
                            .filter = undo_filter<Filter>};
  if (H5Zfilter_avail(Filter) <= 0) H5Zregister(&filter);
}

/// The encoding of a dataset whose chunks can go to the workers as they are stored. Each chunk must be one
/// whole image, compressed by one filter that braggd decodes.
std::optional<Encoding> direct_encoding(const H5::DataSet& dataset, const std::vector<hsize_t>& one_image) {
  const H5::DSetCreatPropList layout = dataset.getCreatePlist();
  if (layout.getLayout() != H5D_CHUNKED || layout.getNfilters() != 1) return std::nullopt;
  std::vector<hsize_t> chunk(one_image.size());
  layout.getChunk(static_cast<int>(chunk.size()), chunk.data());
  const H5::DataType type = dataset.getDataType();
  const bool is_as_decoded = dataset.getTypeClass() == H5T_INTEGER
                                 ? H5Tget_order(type.getId()) != H5T_ORDER_BE && type.getSize() <= 4
                                 : type == H5::PredType::IEEE_F32LE;
  if (chunk != one_image || !is_as_decoded) return std::nullopt;
  std::array<unsigned, 8> parameters{};
  std::size_t count = parameters.size();
  return filter_encoding(
      H5Pget_filter2(layout.getId(), 0, nullptr, &count, parameters.data(), 0, nullptr, nullptr), parameters);
}

void read_through_filters(const H5::DataSet& dataset, const std::vector<hsize_t>& start,
                          const std::vector<hsize_t>& count, Frame& frame) {
  register_filter<bitshuffle_filter>("bitshuffle");
  register_filter<lz4_filter>("lz4");
  std::vector<hsize_t> chunk(count.size());
  if (const H5::DSetCreatPropList layout = dataset.getCreatePlist(); layout.getLayout() == H5D_CHUNKED)
    layout.getChunk(static_cast<int>(chunk.size()), chunk.data());
  plain_chunk_bytes = std::accumulate(chunk.begin(), chunk.end(), hsize_t{dataset.getDataType().getSize()},
                                      std::multiplies{});
  const H5::DataSpace selection = dataset.getSpace();
  selection.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
  H5::DataType type;
  if (frame.values == StoredValues::floats) {
    type.copy(H5::PredType::IEEE_F32LE);
  } else {
    type.copy(frame.format.negatives == Negatives::none ? H5::PredType::STD_U32LE : H5::PredType::STD_I32LE);
    H5Tset_size(type.getId(), frame.format.pixel_bytes);
  }
  std::vector<std::uint8_t> bytes(frame.format.bytes());
  dataset.read(bytes.data(), type, H5::DataSpace(static_cast<int>(count.size()), count.data()), selection);
  frame.data = share(std::move(bytes));
}

Frame locate_selection(const H5::DataSet& dataset, const std::vector<hsize_t>& start,
                       const std::vector<hsize_t>& count, Frame frame, ChunkLocator& chunks) {
  if (const std::optional<Encoding> encoding = direct_encoding(dataset, count)) {
    frame.encoding = *encoding;
    return chunks.locate(dataset, start, std::move(frame));
  }
  if (!is_written(dataset, start.front())) throw InputError("the image was never written");
  read_through_filters(dataset, start, count, frame);
  return frame;
}

/// A frame with no data yet. 64-bit pixels are narrowed to 32 bits. Enumerations are accepted because NumPy's
/// boolean masks are stored as such.
Frame empty_frame_of(const H5::DataSet& dataset) {
  if (has_floats(dataset))
    return {.format = {image_size(dataset), sizeof(float), Negatives::noise}, .values = StoredValues::floats};
  const bool is_integer = dataset.getTypeClass() == H5T_INTEGER;
  const std::size_t bytes = dataset.getDataType().getSize();
  if ((!is_integer && dataset.getTypeClass() != H5T_ENUM) || !std::has_single_bit(bytes))
    throw InputError("pixels must be integers or floats");
  const bool is_signed = is_integer && dataset.getIntType().getSign() == H5T_SGN_2;
  return {.format = {image_size(dataset), static_cast<int>(std::min<std::size_t>(bytes, 4)),
                     is_signed ? Negatives::flags : Negatives::none}};
}

}  // namespace

ImageSize image_size(const H5::DataSet& dataset) {
  const std::vector<hsize_t> extents = shape(dataset);
  if (extents.size() < 2) throw InputError(dataset.getObjName() + " holds no image");
  const auto width = static_cast<std::int64_t>(extents.back());
  const auto height = static_cast<std::int64_t>(extents[extents.size() - 2]);
  if (!is_plausible_size(width, height)) throw InputError("the images' size is beyond the limit");
  return {static_cast<int>(width), static_cast<int>(height)};
}

bool is_written(const H5::DataSet& dataset, hsize_t index) {
  const std::vector<hsize_t> extents = shape(dataset);
  if (extents.size() == 2) return index == 0;
  if (index >= extents.front()) return false;
  const H5::DSetCreatPropList layout = dataset.getCreatePlist();
  if (layout.getLayout() == H5D_CONTIGUOUS)
    return layout.getExternalCount() > 0 || dataset.getStorageSize() > 0;
  if (layout.getLayout() != H5D_CHUNKED) return true;
  std::vector<hsize_t> chunk(extents.size());
  layout.getChunk(static_cast<int>(chunk.size()), chunk.data());
  std::vector<hsize_t> start(extents.size());
  start.front() = index - index % chunk.front();
  // If an image is stored in tiles, the tiles in module gaps may be unwritten. The image's diagonal crosses
  // some tiles that hold data, so only the diagonal is examined.
  for (; start.back() < extents.back() && start.end()[-2] < extents.end()[-2];
       start.back() += chunk.back(), start.end()[-2] += chunk.end()[-2]) {
    if (hsize_t bytes = 0; H5Dget_chunk_storage_size(dataset.getId(), start.data(), &bytes) >= 0 && bytes > 0)
      return true;
  }
  return false;
}

Frame locate_image(const H5::DataSet& dataset, hsize_t index, ChunkLocator& chunks) try {
  Frame frame = empty_frame_of(dataset);
  std::vector<hsize_t> count = shape(dataset);
  if (index >= (count.size() == 2 ? 1 : count.front())) throw InputError("the image was never written");
  std::fill(count.begin(), count.end() - 2, 1);
  std::vector<hsize_t> start(count.size());
  start.front() = index;
  return locate_selection(dataset, start, count, std::move(frame), chunks);
} catch (const H5::Exception& error) {
  throw InputError("HDF5 cannot read the image: " + error.getDetailMsg());
}

Frame locate_layers(const H5::DataSet& dataset, hsize_t index) try {
  Frame frame = empty_frame_of(dataset);
  std::vector<hsize_t> count = shape(dataset), start(count.size());
  if (count.size() < 3 || count.size() > 4 || is_virtual(dataset))
    throw InputError(dataset.getObjName() + " must have frames of three dimensions, and must not be virtual");
  if (count.size() == 4) std::tie(start.front(), count.front()) = std::pair(index, 1);
  const auto layers = static_cast<std::int64_t>(std::min<hsize_t>(count.end()[-3], max_image_edge + 1));
  ImageSize& size = frame.format.size;
  if (!is_plausible_size(size.width, layers * size.height))
    throw InputError("the images' size is beyond the limit");
  size.height *= static_cast<int>(layers);
  ChunkLocator chunks;
  return locate_selection(dataset, start, count, std::move(frame), chunks);
} catch (const H5::Exception& error) {
  throw InputError("HDF5 cannot read the image: " + error.getDetailMsg());
}

bool has_negative_noise(Frame image) try {
  constexpr std::int32_t lowest_flag = -3;
  constexpr std::size_t least_one_pixel_in = 1000;
  if (image.format.pixel_bytes < 4 || image.values == StoredValues::floats) return true;
  image.format.negatives = Negatives::none;
  const std::vector<std::uint8_t> bytes = decode(image);
  const std::span pixels(reinterpret_cast<const std::int32_t*>(bytes.data()), image.format.size.pixels());
  return std::ranges::count_if(pixels, [](std::int32_t value) { return value < lowest_flag; }) *
             least_one_pixel_in >
         pixels.size();
} catch (const CorruptFrame&) {
  return false;
}

}  // namespace braggd::hdf5
