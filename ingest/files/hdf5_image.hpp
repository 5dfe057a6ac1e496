// Images out of HDF5 datasets, with no need for filter plugins.
#pragma once

#include "ingest/files/hdf5.hpp"

namespace braggd::hdf5 {

constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr unsigned bitshuffle_with_lz4 = 2, bitshuffle_with_zstd = 3;  // the filter's fifth parameter

/// Of its last two dimensions. Throws InputError.
ImageSize image_size(const H5::DataSet& dataset);

/// False for an image beyond the dataset's end, or with no chunk in the file. HDF5 would read that as zeros.
bool is_written(const H5::DataSet& dataset, hsize_t index);

/// Image `index` of a stack, in its first channel, or the whole of a 2-D dataset. A chunk in an encoding that
/// the workers decode comes back as it is stored. Negative pixels are taken for flags. Throws InputError.
Frame read_image(const H5::DataSet& dataset, hsize_t index);

}  // namespace braggd::hdf5
