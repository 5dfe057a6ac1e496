// How the plain types are written to NeXus files. Each function throws H5::Exception.
#pragma once

#include <H5Cpp.h>

#include <array>
#include <string>
#include <vector>

#include "support/vector.hpp"

namespace braggd::nexus {

inline H5::StrType text_type() { return {H5::PredType::C_S1, H5T_VARIABLE}; }

inline void set_attribute(const H5::H5Object& object, const char* name, const std::string& text) {
  object.createAttribute(name, text_type(), H5::DataSpace()).write(text_type(), text);
}

inline void set_attribute(const H5::H5Object& object, const char* name, Vec3 vector) {
  const std::array<double, 3> values{vector.x, vector.y, vector.z};
  const hsize_t count = values.size();
  object.createAttribute(name, H5::PredType::NATIVE_DOUBLE, H5::DataSpace(1, &count))
      .write(H5::PredType::NATIVE_DOUBLE, values.data());
}

inline H5::Group add_group(const H5::Group& parent, const char* name, const char* nx_class) {
  H5::Group group = parent.createGroup(name);
  set_attribute(group, "NX_class", nx_class);
  return group;
}

inline void add_text(const H5::Group& group, const char* name, const std::string& text) {
  group.createDataSet(name, text_type(), H5::DataSpace()).write(text, text_type());
}

/// A single value is stored as a scalar.
inline H5::DataSet add_numbers(const H5::Group& group, const char* name, const std::vector<double>& values,
                               const char* units, const H5::PredType& type = H5::PredType::NATIVE_DOUBLE) {
  const hsize_t count = values.size();
  H5::DataSet dataset =
      group.createDataSet(name, type, count == 1 ? H5::DataSpace() : H5::DataSpace(1, &count));
  dataset.write(values.data(), H5::PredType::NATIVE_DOUBLE);
  if (units != nullptr) set_attribute(dataset, "units", units);
  return dataset;
}

inline void add_integers(const H5::Group& group, const char* name, const std::vector<double>& values) {
  add_numbers(group, name, values, /*units=*/nullptr, H5::PredType::NATIVE_INT64);
}

}  // namespace braggd::nexus
