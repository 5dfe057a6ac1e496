// HDF5 serves one thread at a time. It is therefore only asked where an image's chunk lies, and any number of
// threads then read chunks from the file itself.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ingest/files/hdf5.hpp"
#include "model/experiment/frame.hpp"
#include "support/open_file.hpp"

namespace braggd::hdf5 {

struct LocatedImage {
  Frame frame;                           // it has no data yet if `file` is set
  std::shared_ptr<const OpenFile> file;  // null if the data have been read
  std::int64_t offset{}, bytes{};        // of the chunk in that file

  /// Calls nothing of HDF5's. Throws InputError.
  [[nodiscard]] Frame read() &&;
};

/// Finds the chunk that begins at `start`, and holds the frame's compressed image. Throws InputError.
LocatedImage locate_chunk(const H5::DataSet& dataset, std::span<const hsize_t> start, Frame frame);

}  // namespace braggd::hdf5
