#include <fuzzer/FuzzedDataProvider.h>

#include "ingest/files/hdf5_image.hpp"
#include "ingest/files/open_series.hpp"
#include "support/errors.hpp"
#include "support/nexus.hpp"
#include "tests/fuzz/targets.hpp"

namespace braggd::fuzz {
namespace {

#define DETECTOR "/entry/instrument/detector/"
constexpr std::array nexus_paths{"/entry/data/data",
                                 "/entry/data/data_000001",
                                 "/entry/data/data_000002",
                                 "/entry/data/omega",
                                 "/entry/instrument/beam/incident_wavelength",
                                 "/entry/instrument/beam/incident_energy",
                                 "/entry/sample/depends_on",
                                 "/entry/sample/transformations/omega",
                                 "/entry/sample/transformations/omega_end",
                                 "/entry/sample/goniometer/omega_range_average",
                                 DETECTOR "module/fast_pixel_direction",
                                 DETECTOR "module/slow_pixel_direction",
                                 DETECTOR "module/module_offset",
                                 DETECTOR "beam_center_x",
                                 DETECTOR "distance",
                                 DETECTOR "x_pixel_size",
                                 DETECTOR "sensor_thickness",
                                 DETECTOR "sensor_material",
                                 DETECTOR "saturation_value",
                                 DETECTOR "underload_value",
                                 DETECTOR "pixel_mask",
                                 DETECTOR "pixel_mask_1",
                                 DETECTOR "geometry/translation/distances"};
#undef DETECTOR
constexpr std::array nexus_attributes{"depends_on",          "units",  "offset_units",
                                      "transformation_type", "vector", "offset"};
constexpr std::array nexus_words{
    ".", "..", "m", "mm", "deg", "rad", "keV", "rotation", "translation", "module_offset", ""};

class FileMaker {
 public:
  explicit FileMaker(ByteSpan input) : input_(input.data(), input.size()) {
    H5Pset_create_intermediate_group(links_.getId(), 1);
    while (input_.remaining_bytes() > 0) {
      try {
        add(pick(nexus_paths));
      } catch (const H5::Exception&) {
        continue;  // HDF5 will not write that
      }
    }
  }

 private:
  template <class Choices>
  typename Choices::value_type pick(const Choices& choices) {
    return choices[input_.ConsumeIntegralInRange<std::size_t>(0, choices.size() - 1)];
  }
  std::string word() { return input_.ConsumeBool() ? pick(nexus_paths) : pick(nexus_words); }
  double number() {
    return input_.ConsumeBool() ? input_.ConsumeIntegral<std::int8_t>() / 4.0
                                : std::bit_cast<double>(input_.ConsumeIntegral<std::uint64_t>());
  }

  std::vector<hsize_t> extents(std::size_t rank, hsize_t least, hsize_t most) {
    std::vector<hsize_t> all(rank);
    for (hsize_t& each : all) each = input_.ConsumeIntegralInRange(least, most);
    return all;
  }

  H5::DataSpace selection_in(const std::vector<hsize_t>& shape) {
    H5::DataSpace space(static_cast<int>(shape.size()), shape.data());
    std::vector<hsize_t> start(shape.size());
    std::vector<hsize_t> count = shape;
    for (std::size_t i = 0; i < shape.size(); ++i)
      count[i] -= start[i] = input_.ConsumeIntegralInRange<hsize_t>(0, shape[i] - 1);
    space.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
    return space;
  }

  void add_images(const char* path) {
    const std::vector<hsize_t> shape = extents(input_.ConsumeIntegralInRange(2, 4), 1, 8);
    const H5::DataSpace space(static_cast<int>(shape.size()), shape.data());
    const H5::DSetCreatPropList layout;
    const bool is_virtual = input_.ConsumeBool();
    for (int sources = is_virtual ? input_.ConsumeIntegralInRange(1, 3) : 0; sources > 0; --sources) {
      const H5::DataSpace part = selection_in(shape);
      H5Pset_virtual(layout.getId(), part.getId(), pick(std::array{".", "absent.h5"}),
                     nexus_paths.at(input_.ConsumeIntegralInRange(0, 2)), part.getId());
    }
    const std::array<unsigned, 5> parameters{0, 0, input_.ConsumeIntegralInRange(0U, 4U), 0,
                                             input_.ConsumeIntegralInRange(0U, 3U)};
    if (!is_virtual) {
      layout.setChunk(static_cast<int>(shape.size()), extents(shape.size(), 1, 8).data());
      layout.setFilter(pick(std::array{hdf5::bitshuffle_filter, hdf5::lz4_filter}), H5Z_FLAG_OPTIONAL,
                       parameters.size(), parameters.data());
    }
    using Type = H5::PredType;
    const Type* type = pick(std::array{&Type::STD_U8LE, &Type::STD_I16LE, &Type::STD_U16BE, &Type::STD_I32LE,
                                       &Type::STD_I64LE, &Type::IEEE_F32LE});
    const H5::DataSet images =
        file_.createDataSet(path, *type, space, layout, H5::DSetAccPropList::DEFAULT, links_);
    const std::string chunk = input_.ConsumeRandomLengthString(200);
    if (!is_virtual && !chunk.empty())
      H5Dwrite_chunk(images.getId(), H5P_DEFAULT, 0, std::vector<hsize_t>(shape.size()).data(), chunk.size(),
                     chunk.data());
  }

  void add(const char* path) {
    const int kind = input_.ConsumeIntegralInRange(0, 4);
    if (kind == 0) return add_images(path);
    if (kind == 1) {
      H5Lcreate_soft(pick(nexus_paths), file_.getId(), path, links_.getId(), H5P_DEFAULT);
      return;
    }
    const hsize_t count = input_.ConsumeIntegralInRange(0, 3);
    const H5::DataSet dataset = kind == 2 ? make(path, nexus::text_type(), H5::DataSpace())
                                          : make(path, H5::PredType::NATIVE_DOUBLE, H5::DataSpace(1, &count));
    if (kind == 2) return dataset.write(word(), nexus::text_type());
    dataset.write(std::array{number(), number(), number()}.data(), H5::PredType::NATIVE_DOUBLE);
    for (const char* name : nexus_attributes) {
      const int form = input_.ConsumeIntegralInRange(0, 2);
      if (form == 1) nexus::set_attribute(dataset, name, word());
      if (form == 2)
        nexus::set_attribute(dataset, name,
                             Vec3{static_cast<float>(number()), static_cast<float>(number()), 1});
    }
  }

  H5::DataSet make(const char* path, const H5::DataType& type, const H5::DataSpace& space) const {
    return file_.createDataSet(path, type, space, H5::DSetCreatPropList::DEFAULT,
                               H5::DSetAccPropList::DEFAULT, links_);
  }

  FuzzedDataProvider input_;
  H5::LinkCreatPropList links_;
  H5::H5File file_{scratch_file(), H5F_ACC_TRUNC};
};

}  // namespace

void fuzz_nxmx(ByteSpan input) {
  H5::Exception::dontPrint();
  (void)FileMaker(input);
  const std::unique_ptr<StoredSeries> series = open_nxmx(scratch_file());
  for (std::int64_t number = 0; number < series->header().frames_expected; ++number) {
    try {
      decode_if_small(series->frame(number));
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace braggd::fuzz
