// Reading NeXus files, in which almost anything may be missing.
#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"

namespace braggd::hdf5 {

constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr unsigned bitshuffle_with_lz4 = 2;  // the filter's fifth parameter

bool is_hdf5(const std::filesystem::path& path);

/// The first child of this NeXus class.
std::optional<H5::Group> find_group(const H5::Group& parent, const std::string& nx_class);

/// The first of these paths that is a dataset.
std::optional<H5::DataSet> find_dataset(const H5::Group& parent, std::initializer_list<std::string> paths);

std::vector<hsize_t> shape(const H5::DataSet& dataset);

/// These give nothing for what is absent or of another type.
std::vector<double> numbers(const std::optional<H5::DataSet>& dataset);
std::optional<double> first_number(const std::optional<H5::DataSet>& dataset);
std::string text(const std::optional<H5::DataSet>& dataset);
std::string text_attribute(const H5::H5Object& object, const char* name);
std::vector<double> number_attribute(const H5::H5Object& object, const char* name);

/// Image `index` of a stack, or the whole of a 2-D dataset. A chunk in an encoding that the workers
/// decode comes back as it is stored; anything else goes through HDF5's filters. Throws InputError.
Frame read_image(const H5::DataSet& dataset, hsize_t index);

}  // namespace braggd::hdf5
