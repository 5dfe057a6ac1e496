#include "output/table.hpp"

namespace braggd {
namespace {

int rank_for(hsize_t width) { return width == 1 ? 1 : 2; }

}  // namespace

const Table::Column& Table::grow(const char* name, const char* units, const ElementType& element,
                                 hsize_t rows) {
  if (!columns_.contains(name)) {
    // A short series writes its rows all at once, and gets chunks no larger than it needs.
    constexpr hsize_t min_chunk_rows = 64;     // smaller chunks would be mostly HDF5's overhead
    constexpr hsize_t max_chunk_rows = 16384;  // keeps a chunk within HDF5's default cache of 1 MB
    const std::array<hsize_t, 2> chunk{std::clamp<hsize_t>(rows, min_chunk_rows, max_chunk_rows),
                                       element.width};
    const std::array<hsize_t, 2> none{0, element.width};
    const std::array<hsize_t, 2> most{H5S_UNLIMITED, element.width};
    const H5::DSetCreatPropList layout;
    layout.setChunk(rank_for(element.width), chunk.data());
    const H5::DataSet dataset = group_.createDataSet(
        name, element.type, H5::DataSpace(rank_for(element.width), none.data(), most.data()), layout);
    if (units != nullptr) nexus::set_attribute(dataset, "units", units);
    columns_.emplace(name, Column{dataset, element.width});
  }
  Column& column = columns_.at(name);
  column.rows += rows;
  column.dataset.extend(std::array{column.rows, column.width}.data());
  return column;
}

std::pair<H5::DataSpace, H5::DataSpace> Table::select(const char* name, hsize_t first, hsize_t count) const {
  const Column& column = columns_.at(name);
  const std::array<hsize_t, 2> start{first, 0};
  const std::array<hsize_t, 2> shape{count, column.width};
  const H5::DataSpace file = column.dataset.getSpace();
  file.selectHyperslab(H5S_SELECT_SET, shape.data(), start.data());
  return {H5::DataSpace(rank_for(column.width), shape.data()), file};
}

}  // namespace braggd
