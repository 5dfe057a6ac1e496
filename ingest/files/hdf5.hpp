// Reading NeXus files, in which almost anything may be missing.
#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd::hdf5 {

bool is_hdf5(const std::filesystem::path& path);

/// Whether a writer has the file open in HDF5's mode for a single writer and multiple readers (SWMR).
bool has_swmr_writer(const std::filesystem::path& path);

/// The root group of a file, which may have a SWMR writer. Throws H5::Exception.
H5::Group open_root(const std::filesystem::path& path);

/// The child group called `usual_name`, unless it states another NeXus class. Failing that, the first child
/// of class `nx_class`.
std::optional<H5::Group> find_group(const H5::Group& parent, const std::string& nx_class,
                                    const char* usual_name);

/// Every child that `find_group` would accept, beginning with the one called `usual_name`.
std::vector<H5::Group> find_groups(const H5::Group& parent, const std::string& nx_class,
                                   const char* usual_name);

/// The first of these paths that is a dataset.
std::optional<H5::DataSet> find_dataset(const H5::Group& parent, std::initializer_list<std::string> paths);

std::vector<hsize_t> shape(const H5::DataSet& dataset);

/// HDF5 can loop for ever on a virtual dataset that refers to itself, so only ImageStack reads virtual
/// datasets.
bool is_virtual(const H5::DataSet& dataset);

/// These five readers return an empty value if the item is absent, virtual or of another type.
std::vector<double> numbers(const std::optional<H5::DataSet>& dataset, bool allows_nan = false);
std::optional<double> first_number(const std::optional<H5::DataSet>& dataset);
std::string text(const std::optional<H5::DataSet>& dataset);
std::string text_attribute(const H5::H5Object& object, const char* name);
std::vector<double> number_attribute(const H5::H5Object& object, const char* name);

/// The error message for a file or dataset that exists, but that the HDF5 library cannot open.
std::string why_hdf5_cannot_open();

}  // namespace braggd::hdf5
