#include "ingest/files/located_image.hpp"

#include "support/errors.hpp"

namespace braggd::hdf5 {
namespace {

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

Frame ChunkLocator::locate(const H5::DataSet& dataset, std::span<const hsize_t> start, Frame frame) {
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
  std::shared_ptr<const OpenFile> file;
  if (is_worth_locating(start.front(), bytes)) {
    file = file_.lock();
    if (!file) file_ = file = plain_file_of(dataset);
  }
  if (file &&
      H5Dget_chunk_info_by_coord(dataset.getId(), start.data(), &skipped_filters, &address, &bytes_there) >=
          0 &&
      bytes_there == bytes) {
    frame.unread = {file, static_cast<std::int64_t>(address), static_cast<std::int64_t>(bytes)};
  } else if (H5Dread_chunk(dataset.getId(), H5P_DEFAULT, start.data(), &skipped_filters,
                           allocate_data(frame, bytes)) < 0) {
    throw InputError(unreadable_chunk);
  }
  if ((skipped_filters & 1U) != 0) frame.encoding = Encoding::raw;
  return frame;
}

}  // namespace braggd::hdf5
