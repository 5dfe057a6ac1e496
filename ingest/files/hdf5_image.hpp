// Reads images from HDF5 datasets, with no need for filter plugins.
#pragma once

#include "ingest/files/located_image.hpp"

namespace braggd::hdf5 {

/// The filters' registered HDF5 identifiers.
constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr unsigned bitshuffle_with_lz4 = 2, bitshuffle_with_zstd = 3;  // the filter's fifth parameter

/// The size of a dataset's images, which are its last two dimensions. Throws InputError.
ImageSize image_size(const H5::DataSet& dataset);

inline bool has_floats(const H5::DataSet& dataset) { return dataset.getTypeClass() == H5T_FLOAT; }

/// False for an image that is beyond the dataset's end, or has no chunk in the file. HDF5 itself would read
/// an unwritten image as zeros.
bool is_written(const H5::DataSet& dataset, hsize_t index);

/// Finds image `index` of a stack, in the first channel, or the whole of a 2-D dataset. If the image is one
/// chunk in an encoding that braggd decodes, the frame stays compressed, and may be `unread`. Negative
/// integers are taken for flags. Throws InputError.
Frame locate_image(const H5::DataSet& dataset, hsize_t index, ChunkLocator& chunks);

/// Likewise for a frame of three dimensions, whose layers are put one below the other. A dataset of three
/// dimensions is one such frame.
Frame locate_layers(const H5::DataSet& dataset, hsize_t index);

/// For signed pixels whose file states no limit. Only a PILATUS has negative flags, which are 32-bit and go
/// down to -3. So 32-bit integers are noise only if many of an image's are lower.
bool has_negative_noise(Frame image);

}  // namespace braggd::hdf5
