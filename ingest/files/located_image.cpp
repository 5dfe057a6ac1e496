#include "ingest/files/located_image.hpp"

#include "support/errors.hpp"

namespace braggd::hdf5 {
namespace {

constexpr const char* unreadable_chunk = "the image's chunk cannot be read";

/// Gives a frame `bytes` of data, which `fill` must write. Unlike a vector's, they are not cleared first.
template <class Fill>
void fill_data(Frame& frame, std::size_t bytes, Fill fill) {
  std::uint8_t* const data = std::allocator<std::uint8_t>().allocate(bytes);
  const auto release = [bytes](std::uint8_t* own) { std::allocator<std::uint8_t>().deallocate(own, bytes); };
  frame.data = {{data, bytes}, std::shared_ptr<const void>(data, release)};
  fill(std::as_writable_bytes(std::span(data, bytes)));
}

void note_skipped_filters(std::uint32_t skipped_filters, Frame& frame) {
  if ((skipped_filters & 1U) != 0) frame.encoding = Encoding::raw;
}

/// A dataset's file, if HDF5's addresses are simply offsets in it and it can be shared. HDF5's versions
/// disagree on whether an address counts a user block.
std::shared_ptr<const OpenFile> plain_file_of(const H5::DataSet& dataset) try {
  const hid_t id = H5Iget_file_id(dataset.getId());
  const H5::H5File file(id);
  H5Idec_ref(id);  // the object has taken a reference of its own
  if (file.getAccessPlist().getDriver() != H5FD_SEC2 || file.getCreatePlist().getUserblock() != 0)
    return nullptr;
  void* descriptor = nullptr;
  file.getVFDHandle(&descriptor);
  return std::make_shared<const OpenFile>(*static_cast<const int*>(descriptor));
} catch (const std::system_error&) {
  return nullptr;
}

/// HDF5 1.10 finds a chunk's address by walking past all the earlier chunks. Far into a long file of small
/// images, that takes longer than letting HDF5 read the chunk.
bool is_worth_locating(hsize_t image, hsize_t chunk_bytes) {
  constexpr hsize_t bytes_per_chunk_passed = 128;  // measured: as many are read in the time of one step
  return image * bytes_per_chunk_passed < chunk_bytes;
}

}  // namespace

Frame LocatedImage::read() && try {
  if (file) fill_data(frame, bytes, [&](std::span<std::byte> data) { file->read(offset, data); });
  return std::move(frame);
} catch (const std::system_error&) {
  throw InputError(unreadable_chunk);
}

LocatedImage locate_chunk(const H5::DataSet& dataset, std::span<const hsize_t> start, Frame frame) {
  hsize_t bytes = 0;
  if (H5Dget_chunk_storage_size(dataset.getId(), start.data(), &bytes) < 0 || bytes == 0)
    throw InputError("the image was never written");
  // Compression can enlarge an image only slightly. The generous bound keeps a damaged size from exhausting
  // memory.
  constexpr int slack_bytes = 1 << 20;
  if (bytes > 2 * frame.format.bytes() + slack_bytes)
    throw InputError("the image's chunk is far larger than the image");
  std::uint32_t skipped_filters = 0;
  haddr_t address = 0;
  hsize_t bytes_there = 0;
  if (const auto file = is_worth_locating(start.front(), bytes) ? plain_file_of(dataset) : nullptr;
      file &&
      H5Dget_chunk_info_by_coord(dataset.getId(), start.data(), &skipped_filters, &address, &bytes_there) >=
          0 &&
      bytes_there == bytes) {
    note_skipped_filters(skipped_filters, frame);
    return {std::move(frame), file, static_cast<std::int64_t>(address), static_cast<std::int64_t>(bytes)};
  }
  fill_data(frame, bytes, [&](std::span<std::byte> data) {
    if (H5Dread_chunk(dataset.getId(), H5P_DEFAULT, start.data(), &skipped_filters, data.data()) < 0)
      throw InputError(unreadable_chunk);
  });
  note_skipped_filters(skipped_filters, frame);
  return {std::move(frame)};
}

}  // namespace braggd::hdf5
