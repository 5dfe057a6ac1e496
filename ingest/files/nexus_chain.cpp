#include "ingest/files/nexus_chain.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>

#include "ingest/files/scan_angles.hpp"

namespace braggd {
namespace {

Vec3 vector_attribute(const H5::DataSet& dataset, const char* name, double scale) {
  const std::vector<double> v = hdf5::number_attribute(dataset, name);
  if (v.size() != 3) return {};
  return {static_cast<float>(v[0] * scale), static_cast<float>(v[1] * scale),
          static_cast<float>(v[2] * scale)};
}

double radians_in(const std::string& units) {
  if (units == "mrad") return 1e-3;
  return units.starts_with("rad") ? 1 : radians(1);
}

std::optional<ChainAxis> read_axis(const H5::Group& group, const std::string& path,
                                   const H5::DataSet& dataset) {
  const std::vector<double> values = hdf5::numbers(dataset);
  const Vec3 vector = vector_attribute(dataset, "vector", 1);
  if (values.empty() || !(norm(vector) > 0)) return std::nullopt;
  const bool is_rotation = hdf5::text_attribute(dataset, "transformation_type") == "rotation";
  const std::string units = hdf5::text_attribute(dataset, "units");
  const std::string offset_units = hdf5::text_attribute(dataset, "offset_units");
  ChainAxis axis = is_rotation ? read_angles(group, path)
                               : ChainAxis{.value = values.front() * millimetres_in(units) * norm(vector)};
  axis.vector = unit(vector);
  axis.offset_mm =
      vector_attribute(dataset, "offset", millimetres_in(offset_units.empty() ? units : offset_units));
  return axis;
}

}  // namespace

ChainAxis read_angles(const H5::Group& group, const std::string& path) {
  const std::optional<H5::DataSet> own = hdf5::find_dataset(group, {path});
  const auto angles = [&](const char* suffix) {
    const std::optional<H5::DataSet> dataset = hdf5::find_dataset(group, {path + suffix});
    std::string units = dataset ? hdf5::text_attribute(*dataset, "units") : "";
    if (units.empty() && own) units = hdf5::text_attribute(*own, "units");
    std::vector<double> values = hdf5::numbers(dataset);
    for (double& value : values) value *= radians_in(units);
    return values;
  };
  ChainAxis axis{.is_rotation = true, .starts = angles("")};
  if (axis.starts.empty()) axis.starts = angles("_start");
  if (!axis.starts.empty()) axis.value = axis.starts.front();
  if (const std::vector<double> ends = angles("_end"); !ends.empty())
    axis.width = angle_change_rad(axis.value, ends.front());
  for (const char* suffix : {"_increment_set", "_range_average", "_increment"}) {
    if (const std::vector<double> widths = angles(suffix); !widths.empty() && axis.width.value_or(0) == 0)
      axis.width = widths.front();
  }
  const auto moved = std::ranges::find_if(axis.starts, [&](double each) { return each != axis.value; });
  if (is_scanned(axis.starts)) axis.step = angle_change_rad(axis.value, *moved);
  if (axis.starts.size() <= 1) axis.step = axis.width.value_or(0);
  return axis;
}

double millimetres_in(const std::string& units) {
  static const std::map<std::string, double> known{
      {"m", 1e3},         {"meter", 1e3},     {"metre", 1e3},       {"meters", 1e3},      {"metres", 1e3},
      {"cm", 10},         {"mm", 1},          {"um", 1e-3},         {"µm", 1e-3},         {"micron", 1e-3},
      {"microns", 1e-3},  {"nm", 1e-6},       {"angstrom", 1e-7},   {"millimeter", 1},    {"millimetre", 1},
      {"millimeters", 1}, {"millimetres", 1}, {"micrometer", 1e-3}, {"micrometre", 1e-3}, {"angstroms", 1e-7},
      {"a", 1e-7},        {"Å", 1e-7}};
  const auto found = known.find(boost::to_lower_copy(boost::trim_copy(units), std::locale::classic()));
  return found == known.end() ? 0 : found->second;
}

std::vector<ChainAxis> read_chain(const H5::Group& group, const std::string& path) {
  std::vector<ChainAxis> chain;
  std::filesystem::path folder = group.getObjName();
  for (std::string next = path; !next.empty() && next != ".";) {
    const std::filesystem::path full = (folder / next).lexically_normal();
    const std::optional<H5::DataSet> dataset = hdf5::find_dataset(group, {full, "/" + next});
    if (!dataset || chain.size() == longest_chain) return {};
    const std::optional<ChainAxis> axis = read_axis(group, dataset->getObjName(), *dataset);
    if (!axis) return {};
    chain.push_back(*axis);
    folder = full.parent_path();
    next = hdf5::text_attribute(*dataset, "depends_on");
  }
  return chain;
}

}  // namespace braggd
