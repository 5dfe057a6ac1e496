#include "ingest/files/nxmx_writer.hpp"

#include <array>

#include "ingest/files/hdf5_image.hpp"
#include "support/nexus.hpp"

namespace braggd {
namespace {

constexpr const char* data_file = "data_000001.h5";
constexpr const char* module_offset = "/entry/instrument/detector/module/module_offset";

using namespace nexus;

void make_axis(const H5::DataSet& dataset, const char* type, Vec3 vector, const char* depends_on,
               Vec3 offset_mm = {}) {
  set_attribute(dataset, "transformation_type", type);
  set_attribute(dataset, "vector", vector);
  set_attribute(dataset, "offset", offset_mm);
  set_attribute(dataset, "offset_units", "mm");
  set_attribute(dataset, "depends_on", depends_on);
}

void write_detector(const H5::Group& detector, const SeriesHeader& header, const ImageFormat& format) {
  const Sensor& sensor = header.sensor;
  const DetectorPose pose = header.stated.detector_pose.value_or(DetectorPose{});
  add_text(detector, "sensor_material", sensor.material);
  add_numbers(detector, "sensor_thickness", {sensor.thickness_mm}, "mm");
  add_integers(detector, "bit_depth_readout", {8.0 * format.pixel_bytes});
  add_integers(detector, "underload_value", {0});
  // The pixel type's two highest values are flags.
  add_integers(detector, "saturation_value",
               {static_cast<double>(header.saturation.value_or(format.all_ones() - 2))});

  const H5::Group module = add_group(detector, "module", "NXdetector_module");
  add_integers(module, "data_origin", {0, 0});
  add_integers(module, "data_size",
               {static_cast<double>(format.size.height), static_cast<double>(format.size.width)});
  make_axis(add_numbers(module, "module_offset", {0}, "mm"), "translation", {1, 0, 0}, ".", pose.origin_mm);
  make_axis(add_numbers(module, "fast_pixel_direction", {sensor.pixel_fast_mm}, "mm"), "translation",
            pose.fast, module_offset);
  make_axis(add_numbers(module, "slow_pixel_direction", {sensor.pixel_slow_mm}, "mm"), "translation",
            pose.slow, module_offset);
}

void write_sample(const H5::Group& sample, const SeriesHeader& header) {
  const Goniometer goniometer{header.stated.rotation_axis.value_or(default_rotation_axis),
                              header.start_angle_rad, header.stated.oscillation_rad.value_or(0)};
  std::vector<double> edges(header.frames_expected.value_or(0) + 1);
  for (std::size_t i = 0; i < edges.size(); ++i)
    edges[i] = degrees(goniometer.angle_rad(static_cast<double>(i)));
  add_text(sample, "name", "simulated");
  add_text(sample, "depends_on", "/entry/sample/transformations/omega");
  const H5::Group transformations = add_group(sample, "transformations", "NXtransformations");
  make_axis(add_numbers(transformations, "omega", {edges.begin(), edges.end() - 1}, "deg"), "rotation",
            goniometer.axis, ".");
  add_numbers(transformations, "omega_end", {edges.begin() + 1, edges.end()}, "deg");
}

void write_master(const std::filesystem::path& path, const SeriesHeader& header, const ImageFormat& format) {
  const H5::H5File file(path, H5F_ACC_TRUNC);
  const H5::Group entry = add_group(file, "entry", "NXentry");
  add_text(entry, "definition", "NXmx");
  const H5::Group data = add_group(entry, "data", "NXdata");
  if (H5Lcreate_external(data_file, "/data", data.getId(), "data_000001", H5P_DEFAULT, H5P_DEFAULT) < 0) {
    throw H5::Exception("", "the link to the images cannot be made");
  }
  const H5::Group instrument = add_group(entry, "instrument", "NXinstrument");
  add_text(instrument, "name", "braggd " BRAGGD_VERSION " simulate");
  add_numbers(add_group(instrument, "beam", "NXbeam"), "incident_wavelength",
              {header.stated.wavelength.value_or(0)}, "angstrom");
  write_detector(add_group(instrument, "detector", "NXdetector"), header, format);
  write_sample(add_group(entry, "sample", "NXsample"), header);
}

/// Declares the bitshuffle filter without running it: the chunks arrive compressed.
H5::DataSet create_stack(const H5::H5File& file, hsize_t frames, const ImageFormat& format) {
  const std::array<hsize_t, 3> shape{frames, static_cast<hsize_t>(format.size.height),
                                     static_cast<hsize_t>(format.size.width)};
  const std::array<hsize_t, 3> chunk{1, shape[1], shape[2]};
  // The filter's major and minor version, the bytes per pixel, the block size (0: default) and the
  // compressor.
  const std::array<unsigned, 5> parameters{0, 4, static_cast<unsigned>(format.pixel_bytes), 0,
                                           hdf5::bitshuffle_with_lz4};
  H5PLset_loading_state(0);  // an installed plug-in would rewrite the parameters
  const H5::DSetCreatPropList layout;
  layout.setChunk(3, chunk.data());
  layout.setFilter(hdf5::bitshuffle_filter, H5Z_FLAG_OPTIONAL, parameters.size(), parameters.data());
  const std::array types{H5::PredType::STD_U8LE, H5::PredType::STD_U16LE, H5::PredType::STD_U32LE};
  return file.createDataSet("data", types.at(format.pixel_bytes / 2), H5::DataSpace(3, shape.data()), layout);
}

void write_chunk(const H5::DataSet& stack, const Frame& frame) {
  const std::array<hsize_t, 3> start{static_cast<hsize_t>(frame.number), 0, 0};
  if (H5Dwrite_chunk(stack.getId(), H5P_DEFAULT, 0, start.data(), frame.data.span.size(),
                     frame.data.span.data()) < 0) {
    throw H5::Exception("", "a frame cannot be written");
  }
}

}  // namespace

void write_nxmx(const StoredSeries& series, const std::filesystem::path& folder, int threads,
                const std::function<void()>& on_frame) try {
  H5::Exception::dontPrint();
  std::filesystem::create_directories(folder);
  const ImageFormat format = series.frame(0).format;
  const H5::H5File file(folder / data_file, H5F_ACC_TRUNC);
  const H5::DataSet stack = create_stack(file, series.header().frames_expected.value_or(0), format);
  play(series, {.threads = threads, .form = FrameForm::bitshuffle_lz4}, [&](const DetectorMessage& message) {
    if (const auto* frame = std::get_if<Frame>(&message.content)) {
      write_chunk(stack, *frame);
      on_frame();
    }
  });
  file.flush(H5F_SCOPE_LOCAL);
  write_master(folder / "master.h5", series.header(), format);
} catch (const H5::Exception& error) {
  throw std::runtime_error(folder.string() + ": " + error.getDetailMsg() + "; choose another --output");
}

}  // namespace braggd
