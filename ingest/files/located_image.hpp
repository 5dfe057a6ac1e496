// HDF5 serves one thread at a time. It is therefore only asked where an image's chunk lies, and any number of
// threads then read chunks from the file itself.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "codec/unread.hpp"
#include "ingest/files/hdf5.hpp"

namespace braggd::hdf5 {

/// Finds the chunks of one dataset.
class ChunkLocator {
 public:
  /// Finds the chunk that begins at `start`, and holds the frame's compressed image. The frame's bytes are
  /// left `unread` if they can be read without HDF5. Throws InputError.
  Frame locate(const H5::DataSet& dataset, std::span<const hsize_t> start, Frame frame);

 private:
  std::weak_ptr<const OpenFile> file_;  // shared by the frames that are yet to be read
};

}  // namespace braggd::hdf5
