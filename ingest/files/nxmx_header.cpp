#include "ingest/files/nxmx_header.hpp"

#include <algorithm>

#include "ingest/files/hdf5_image.hpp"
#include "ingest/files/image_stack.hpp"
#include "ingest/files/nexus_chain.hpp"
#include "ingest/files/scan_angles.hpp"
#include "ingest/header_values.hpp"
#include "model/experiment/detector_layout.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

using hdf5::find_dataset;
using hdf5::find_group;
using hdf5::first_number;

/// A length in millimetres; 0 if it is missing.
float millimetres(const std::optional<H5::DataSet>& dataset, const char* usual_units = "m") {
  if (!dataset) return 0;
  const std::string units = hdf5::text_attribute(*dataset, "units");
  return static_cast<float>(first_number(dataset).value_or(0) *
                            millimetres_in(units.empty() ? usual_units : units));
}

void read_wavelength(const std::optional<H5::Group>& parent, SeriesHeader& header) {
  constexpr double angstroms_per_mm = 1e7;
  const std::optional<H5::Group> beam = parent ? find_group(*parent, "NXbeam", "beam") : std::nullopt;
  if (!beam) return;
  const double wavelength =
      angstroms_per_mm * millimetres(find_dataset(*beam, {"incident_wavelength"}), "angstrom");
  const std::optional<H5::DataSet> energy = find_dataset(*beam, {"incident_energy"});
  const double electronvolts = first_number(energy).value_or(0) *
                               (energy && hdf5::text_attribute(*energy, "units") == "keV" ? 1000 : 1);
  if (wavelength <= 0 && electronvolts <= 0) return;
  header.stated.wavelength = wavelength > 0 ? wavelength : electronvolt_angstroms / electronvolts;
  check_energy(electronvolts, header);
}

/// Reads the detector's pose and pixel size from a module's chains of transformations.
void read_module(const H5::Group& module, SeriesHeader& header) {
  const std::vector<ChainAxis> fast = read_chain(module, "fast_pixel_direction");
  const std::vector<ChainAxis> slow = read_chain(module, "slow_pixel_direction");
  if (fast.empty() || slow.empty()) return;
  if (fast.front().value > 0 && slow.front().value > 0) {
    header.sensor.pixel_fast_mm = static_cast<float>(fast.front().value);
    header.sensor.pixel_slow_mm = static_cast<float>(slow.front().value);
  }

  // Some firmware gives the pixel directions no `depends_on`, and positions only `module_offset`.
  const std::vector<ChainAxis> mount =
      fast.size() > 1 ? std::vector(fast.begin() + 1, fast.end()) : read_chain(module, "module_offset");
  DetectorPose pose{move_point(mount, fast.front().offset_mm), rotate_by_chain(mount, fast.front().vector),
                    rotate_by_chain(mount, slow.front().vector)};
  constexpr float facing_cosine = 0.999F;  // the detector's normal is within 2.6° of the beam
  const bool faces_beam = std::fabs(cross(pose.fast, pose.slow).z) > facing_cosine;
  if (faces_beam) pose.origin_mm.z = std::fabs(pose.origin_mm.z);  // old files have the wrong sign
  // A corner on the beam means that the chain was never filled in.
  if ((pose.origin_mm.x != 0 || pose.origin_mm.y != 0) && distance_mm({.pose = pose}) > 0)
    header.stated.detector_pose = pose;
}

/// Whether a module lies on the flat grid of pixels that the pose in `whole` defines, to within half a pixel.
bool is_in_plane(const H5::Group& module, const SeriesHeader& whole) {
  SeriesHeader own{.sensor = whole.sensor};
  read_module(module, own);
  const std::vector<double> first_pixel = hdf5::numbers(find_dataset(module, {"data_origin"}));  // slow, fast
  if (!own.stated.detector_pose || !whole.stated.detector_pose || first_pixel.size() != 2) return false;
  const DetectorPose& pose = *own.stated.detector_pose;
  const Detector flat{.pixel_fast_mm = whole.sensor.pixel_fast_mm,
                      .pixel_slow_mm = whole.sensor.pixel_slow_mm,
                      .pose = *whole.stated.detector_pose};
  const Vec3 expected_mm =
      lab_position_mm(flat, {static_cast<float>(first_pixel[1]), static_cast<float>(first_pixel[0])});
  constexpr float same_direction_rad = 5e-4F;  // half a pixel across a module
  return norm(pose.origin_mm - expected_mm) < flat.pixel_fast_mm / 2 &&
         norm(pose.fast - flat.pose.fast) + norm(pose.slow - flat.pose.slow) < same_direction_rad;
}

/// Makes each module a panel, unless one of them lacks its pose or its place in the image.
void take_modules_as_panels(std::span<const H5::Group> modules, SeriesHeader& header) {
  DetectorLayout layout{.pixel_fast_mm = header.sensor.pixel_fast_mm,
                        .pixel_slow_mm = header.sensor.pixel_slow_mm};
  for (const H5::Group& module : modules) {
    SeriesHeader own{.sensor = header.sensor};
    read_module(module, own);
    const std::string name = std::filesystem::path(module.getObjName()).filename();
    std::vector<double> box = hdf5::numbers(find_dataset(module, {"data_origin"}));  // slow, fast
    std::ranges::copy(hdf5::numbers(find_dataset(module, {"data_size"})), std::back_inserter(box));
    constexpr float same_size_within = 1e-3F;  // relative
    const float size_difference_mm = std::fabs(own.sensor.pixel_fast_mm - layout.pixel_fast_mm) +
                                     std::fabs(own.sensor.pixel_slow_mm - layout.pixel_slow_mm);
    const auto is_in_an_image = [](double px) { return px >= 0 && px <= max_image_edge; };
    if (!own.stated.detector_pose || box.size() != 4 || !std::ranges::all_of(box, is_in_an_image) ||
        size_difference_mm > same_size_within * layout.pixel_fast_mm) {
      header.why_no_pose =
          "The detector has several panels, of which " + name +
          " lacks a pose, a data_origin and a data_size of two numbers, or the others' pixel size.";
      return;
    }
    layout.panels.push_back({name,
                             {static_cast<int>(box[1]), static_cast<int>(box[0]),
                              static_cast<int>(box[1] + box[3]) - 1, static_cast<int>(box[0] + box[2]) - 1},
                             *own.stated.detector_pose});
  }
  header.stated.layout = std::make_shared<const DetectorLayout>(std::move(layout));
  header.stated.detector_pose.reset();
}

/// Takes the pose from the module that holds the image's first pixel. Several modules count as one panel if
/// that pose fits them all.
void read_modules(const H5::Group& detector, SeriesHeader& header) {
  const std::vector<H5::Group> modules = hdf5::find_groups(detector, "NXdetector_module", "module");
  if (modules.empty()) return;
  const auto first_pixel = [](const H5::Group& each) {
    return hdf5::numbers(find_dataset(each, {"data_origin"}));
  };
  read_module(*std::ranges::min_element(modules, {}, first_pixel), header);
  if (modules.size() > 1 &&
      !std::ranges::all_of(modules, [&](const H5::Group& each) { return is_in_plane(each, header); }))
    take_modules_as_panels(modules, header);
}

void read_centre_and_distance(const H5::Group& detector, SeriesHeader& header) {
  const auto pixels = [&](const char* name, float pixel_mm) {
    const std::optional<H5::DataSet> dataset = find_dataset(detector, {name});
    const bool is_length = dataset && millimetres_in(hdf5::text_attribute(*dataset, "units")) > 0;
    return is_length ? millimetres(dataset) / pixel_mm
                     : static_cast<float>(first_number(dataset).value_or(0));
  };
  take_beam_centre(pixels("beam_center_x", header.sensor.pixel_fast_mm),
                   pixels("beam_center_y", header.sensor.pixel_slow_mm), header);
  if (const float distance = millimetres(find_dataset(detector, {"distance", "detector_distance"}));
      distance != 0) {
    header.stated.distance_mm = std::fabs(distance);
  }
}

/// Old DECTRIS files may give only the position of the first pixel's corner, in metres, with z upstream of
/// the sample.
void read_old_translation(const H5::Group& detector, SeriesHeader& header) {
  const std::vector<double> corner =
      hdf5::numbers(find_dataset(detector, {"geometry/translation/distances"}));
  if (corner.size() != 3) return;
  const auto pixels = [](double metres, float pixel_mm) {
    return static_cast<float>(1000 * metres / pixel_mm);
  };
  if (!header.stated.beam_centre && corner[0] != 0)
    header.stated.beam_centre = {pixels(corner[0], header.sensor.pixel_fast_mm),
                                 pixels(corner[1], header.sensor.pixel_slow_mm)};
  if (!header.stated.distance_mm && corner[2] != 0) header.stated.distance_mm = std::fabs(1000 * corner[2]);
}

/// Returns a header in which only the masks are set. They are null if `path` holds no readable mask.
SeriesHeader mask_in(const H5::Group& detector, const std::string& path) try {
  SeriesHeader masks;
  take_mask(hdf5::ImageStack(detector, path).image(0), masks);
  return masks;
} catch (const InputError&) {
  return {};  // the mask is then learnt from the frames
}

void read_masks(const H5::Group& detector, SeriesHeader& header) {
  SeriesHeader first;
  for (const char* path : {"pixel_mask", "detectorSpecific/pixel_mask", "threshold_1_channel/pixel_mask"}) {
    if (!first.mask) first = mask_in(detector, path);
  }
  if (!first.mask) return;
  Bitmap mask = *first.mask;
  // NXmx allows further masks, pixel_mask_N. Those with one digit are read.
  for (int number = 1; number < 10; ++number) {
    const SeriesHeader more = mask_in(detector, "pixel_mask_" + std::to_string(number));
    if (more.mask && more.mask->size == mask.size) mask.add(*more.mask);
  }
  header.mask = std::make_shared<const Bitmap>(std::move(mask));
  header.annotated = first.annotated;
}

void read_detector(const H5::Group& detector, SeriesHeader& header) {
  header.sensor = {millimetres(find_dataset(detector, {"x_pixel_size"})),
                   millimetres(find_dataset(detector, {"y_pixel_size"})),
                   millimetres(find_dataset(detector, {"sensor_thickness"})),
                   hdf5::text(find_dataset(detector, {"sensor_material"}))};
  // No sensor is this thick: such a file gives millimetres, and labels them as metres.
  constexpr float impossible_thickness_mm = 50;
  if (header.sensor.thickness_mm > impossible_thickness_mm) header.sensor.thickness_mm /= 1000;
  read_modules(detector, header);
  if (!header.stated.detector_pose && !header.stated.layout) {
    read_centre_and_distance(detector, header);
    read_old_translation(detector, header);
    take_two_theta(
        first_number(find_dataset(detector, {"goniometer/two_theta", "goniometer/two_theta_start"}))
            .value_or(0),
        header);
    require_two_theta_axis(header);
    take_orientation(hdf5::numbers(find_dataset(detector, {"geometry/orientation/value"})), header);
  }
  const auto saturation = first_number(
      find_dataset(detector, {"saturation_value", "detectorSpecific/countrate_correction_count_cutoff",
                              "detectorSpecific/detectorModule_000/countrate_correction_count_cutoff"}));
  constexpr double highest_uint32 = 4294967295.0;
  if (saturation && *saturation >= 1) header.saturation = std::min(*saturation, highest_uint32);
  read_masks(detector, header);
  const auto count = [&](const std::string& name) {
    return first_number(find_dataset(detector, {"detectorSpecific/" + name})).value_or(0);
  };
  take_frame_count(count("nimages"), count("ntrigger"), header);
}

void read_goniometer(const H5::Group& sample, SeriesHeader& header) {
  for (const std::string& first : {hdf5::text(find_dataset(sample, {"depends_on"})),
                                   std::string("transformations/omega"), std::string("../data/omega")}) {
    if (take_scan_axis(read_chain(sample, first), header)) return;
  }
  // Old DECTRIS files list the angles, but not the axes' directions.
  for (const char* path : {"goniometer/omega", "goniometer/phi"}) {
    const ChainAxis axis = read_angles(sample, path);
    const double step_rad = axis.width.value_or(0) != 0 ? *axis.width : axis.step;
    if (step_rad == 0 && header.stated.oscillation_rad) continue;
    header.stated.oscillation_rad = step_rad;
    take_scan_angles(axis.starts, axis.width, header);
    if (step_rad != 0) return;
  }
}

std::optional<H5::Group> detector_in(const H5::Group& entry) {
  const std::optional<H5::Group> instrument = find_group(entry, "NXinstrument", "instrument");
  return instrument ? find_group(*instrument, "NXdetector", "detector") : std::nullopt;
}

}  // namespace

SeriesHeader read_nxmx_header(const H5::Group& entry) {
  SeriesHeader header;
  const std::optional<H5::Group> sample = find_group(entry, "NXsample", "sample");
  // NXbeam may be under the sample or the instrument. If both give a wavelength, the instrument's is used.
  read_wavelength(sample, header);
  read_wavelength(find_group(entry, "NXinstrument", "instrument"), header);
  if (const std::optional<H5::Group> detector = detector_in(entry)) read_detector(*detector, header);
  if (sample) read_goniometer(*sample, header);
  return header;
}

bool negatives_are_noise(const H5::Group& entry, const Frame& image) {
  const std::optional<H5::Group> detector = detector_in(entry);
  const std::optional<double> lowest =
      detector ? first_number(find_dataset(*detector, {"underload_value", "error_value"})) : std::nullopt;
  // A PILATUS has 32-bit pixels, and flags them with -1 and -2. A lower limit than that implies real negative
  // values.
  return lowest && image.values == StoredValues::counts ? *lowest < -2 : hdf5::has_negative_noise(image);
}

}  // namespace braggd
