#include "ingest/files/hdf5.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <stdexcept>

#include "ingest/files/hdf5_threads.hpp"
#include "ingest/header_values.hpp"

namespace braggd::hdf5 {
namespace {

bool is_numeric(const H5::AbstractDs& data) {
  return data.getTypeClass() == H5T_INTEGER || data.getTypeClass() == H5T_FLOAT;
}
bool is_one_string(const H5::AbstractDs& data) {
  return data.getTypeClass() == H5T_STRING && data.getSpace().getSimpleExtentNpoints() == 1;
}

std::vector<double> if_plausible(std::vector<double> values, bool allows_nan = false) {
  const auto is_plausible = [=](double each) {
    return std::fabs(each) < implausible_magnitude || (allows_nan && std::isnan(each));
  };
  return std::ranges::all_of(values, is_plausible) ? values : std::vector<double>{};
}

std::string without_padding(const std::string& text) { return text.substr(0, text.find('\0')); }

}  // namespace

void require_thread_safety() {
  hbool_t is_safe = false;
  H5is_library_threadsafe(&is_safe);
  if (!is_safe)
    throw std::runtime_error(
        "this HDF5 library is not thread-safe, and would corrupt files; use Debian's or conda-forge's, or "
        "build it "
        "with --enable-threadsafe");
}

bool is_hdf5(const std::filesystem::path& path) {
  H5::Exception::dontPrint();
  return H5Fis_hdf5(path.c_str()) > 0;
}

/// HDF5 has no call for this. Opening every file as a SWMR reader would not do, since that skips the test for
/// a file that is only half copied.
bool has_swmr_writer(const std::filesystem::path& path) {
  constexpr int version_at = 8, flags_at = 11, first_swmr_version = 3, swmr_flag = 4;  // of the superblock
  std::array<char, flags_at + 1> superblock{};
  std::ifstream(path, std::ios::binary).read(superblock.data(), superblock.size());
  return superblock[version_at] >= first_swmr_version && (superblock[flags_at] & swmr_flag) != 0;
}

H5::Group open_root(const std::filesystem::path& path) {
  return H5::H5File(path, H5F_ACC_RDONLY | (has_swmr_writer(path) ? H5F_ACC_SWMR_READ : 0)).openGroup("/");
}

std::vector<H5::Group> find_groups(const H5::Group& parent, const std::string& nx_class,
                                   const char* usual_name) {
  std::vector<std::string> names{usual_name};
  for (hsize_t i = 0; i < parent.getNumObjs(); ++i) {
    if (std::string name = parent.getObjnameByIdx(i); name != usual_name) names.push_back(std::move(name));
  }
  std::vector<H5::Group> groups;
  for (const std::string& name : names) {
    try {
      const H5::Group group = parent.openGroup(name);
      const std::string stated = text_attribute(group, "NX_class");
      if (stated == nx_class || (stated.empty() && name == usual_name)) groups.push_back(group);
    } catch (const H5::Exception&) {
      continue;  // a dataset, or a broken link
    }
  }
  return groups;
}

std::optional<H5::Group> find_group(const H5::Group& parent, const std::string& nx_class,
                                    const char* usual_name) {
  const std::vector<H5::Group> groups = find_groups(parent, nx_class, usual_name);
  return groups.empty() ? std::nullopt : std::optional(groups.front());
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

bool is_virtual(const H5::DataSet& dataset) { return dataset.getCreatePlist().getLayout() == H5D_VIRTUAL; }

std::vector<double> numbers(const std::optional<H5::DataSet>& dataset, bool allows_nan) {
  if (!dataset || !is_numeric(*dataset) || is_virtual(*dataset)) return {};
  const hssize_t count = dataset->getSpace().getSimpleExtentNpoints();
  if (count <= 0 || count > max_series_frames) return {};
  std::vector<double> values(count);
  dataset->read(values.data(), H5::PredType::NATIVE_DOUBLE);
  return if_plausible(std::move(values), allows_nan);
}

std::optional<double> first_number(const std::optional<H5::DataSet>& dataset) {
  const std::vector<double> values = numbers(dataset);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::string text(const std::optional<H5::DataSet>& dataset) {
  std::string value;
  if (dataset && is_one_string(*dataset) && !is_virtual(*dataset))
    dataset->read(value, dataset->getStrType());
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
  if (!values.empty()) attribute.read(H5::PredType::NATIVE_DOUBLE, values.data());
  return if_plausible(std::move(values));
}

std::string why_hdf5_cannot_open() {
  return "HDF5 " + std::to_string(H5_VERS_MAJOR) + "." + std::to_string(H5_VERS_MINOR) +
         " cannot open it. It is damaged, is still being written, or needs a later HDF5: DECTRIS's newest "
         "masters "
         "need 1.14, which braggd has when it is built with conda-forge's hdf5";
}

}  // namespace braggd::hdf5
