// Reads the numbers of results.h5.
#pragma once

#include <H5Cpp.h>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/vector.hpp"

namespace braggd {

/// A group of results.h5. Reading a dataset that is not there throws.
class ResultsGroup {
 public:
  ResultsGroup(const H5::H5File& file, const std::string& path) : group_(file.openGroup(path)) {}

  /// `size`, if it is given, is how many numbers there must be.
  [[nodiscard]] std::vector<float> floats(const char* name, std::optional<std::size_t> size = {}) const {
    const H5::DataSet dataset = group_.openDataSet(name);
    std::vector<float> values(dataset.getSpace().getSimpleExtentNpoints());
    if (values.size() != size.value_or(values.size()))
      throw InputError(std::string("its ") + name + " is damaged");
    if (!values.empty()) dataset.read(values.data(), H5::PredType::NATIVE_FLOAT);
    return values;
  }
  /// Some rows of a table's column, in double precision, which holds any frame number.
  [[nodiscard]] std::vector<double> rows(const char* name, hsize_t first, hsize_t count,
                                         hsize_t width = 1) const {
    const H5::DataSet dataset = group_.openDataSet(name);
    const H5::DataSpace file = dataset.getSpace();
    if (file.getSimpleExtentNdims() > 2) throw InputError(std::string("its ") + name + " is damaged");
    file.selectHyperslab(H5S_SELECT_SET, std::array{count, width}.data(),
                         std::array<hsize_t, 2>{first, 0}.data());
    std::vector<double> values(count * width);
    const hsize_t size = values.size();
    dataset.read(values.data(), H5::PredType::NATIVE_DOUBLE, H5::DataSpace(1, &size), file);
    return values;
  }

  [[nodiscard]] hsize_t length_of(const char* name) const {
    return group_.openDataSet(name).getSpace().getSimpleExtentNpoints();
  }
  [[nodiscard]] bool has(const char* name) const { return group_.nameExists(name); }
  [[nodiscard]] float number(const char* name) const { return floats(name, 1).front(); }
  [[nodiscard]] Vec3 vector(const char* name) const {
    const std::vector<float> values = floats(name, 3);
    return {values[0], values[1], values[2]};
  }

 private:
  H5::Group group_;
};

}  // namespace braggd
