// A NeXus group whose datasets are the columns of one table, and grow together.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "support/nexus.hpp"

namespace braggd {

class Table {
 public:
  Table(const H5::Group& parent, const char* name, const char* nx_class)
      : group_(nexus::add_group(parent, name, nx_class)) {}

  /// Appends `value(row)` for each row to the named column. A value is a float, an integer of 8, 32 or 64
  /// bits, or an array of floats.
  template <class Rows, class Value>
  void append(const char* name, const char* units, const Rows& rows, Value value) {
    std::vector<std::decay_t<std::invoke_result_t<Value, typename Rows::value_type>>> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](const auto& row) { return std::invoke(value, row); });
    const Column& column = grow(name, units, element_type_of(values.data()), values.size());
    write(name, column.rows - values.size(), values);
  }

  /// Appends rows of `width` floats, which follow each other in `values`.
  void append_rows(const char* name, const char* units, const std::vector<float>& values, hsize_t width) {
    const hsize_t rows = values.size() / width;
    const Column& column = grow(name, units, {H5::PredType::NATIVE_FLOAT, width}, rows);
    const auto [memory, file] = select(name, column.rows - rows, rows);
    column.dataset.write(values.data(), H5::PredType::NATIVE_FLOAT, memory, file);
  }

  template <class T>
  void write(const char* name, hsize_t first, const std::vector<T>& values) const {
    const auto [memory, file] = select(name, first, values.size());
    columns_.at(name).dataset.write(values.data(), element_type_of(values.data()).type, memory, file);
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(const char* name, hsize_t first, hsize_t count) const {
    std::vector<T> values(count);
    const auto [memory, file] = select(name, first, count);
    columns_.at(name).dataset.read(values.data(), element_type_of(values.data()).type, memory, file);
    return values;
  }

  [[nodiscard]] const H5::Group& group() const { return group_; }
  [[nodiscard]] hsize_t rows() const { return columns_.empty() ? 0 : columns_.begin()->second.rows; }

 private:
  struct ElementType {
    const H5::PredType& type;
    hsize_t width = 1;
  };
  struct Column {
    H5::DataSet dataset;
    hsize_t width{}, rows{};
  };

  static ElementType element_type_of(const float* /*values*/) { return {H5::PredType::NATIVE_FLOAT}; }
  static ElementType element_type_of(const std::uint8_t* /*values*/) { return {H5::PredType::NATIVE_UINT8}; }
  static ElementType element_type_of(const std::int32_t* /*values*/) { return {H5::PredType::NATIVE_INT32}; }
  static ElementType element_type_of(const std::int64_t* /*values*/) { return {H5::PredType::NATIVE_INT64}; }
  template <std::size_t Width>
  static ElementType element_type_of(const std::array<float, Width>* /*values*/) {
    return {H5::PredType::NATIVE_FLOAT, Width};
  }

  const Column& grow(const char* name, const char* units, const ElementType& element, hsize_t rows);
  /// The dataspaces of a range of rows: first in memory, then in the file.
  [[nodiscard]] std::pair<H5::DataSpace, H5::DataSpace> select(const char* name, hsize_t first,
                                                               hsize_t count) const;

  H5::Group group_;
  std::map<std::string, Column> columns_;
};

}  // namespace braggd
