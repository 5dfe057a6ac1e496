#include "ingest/files/nxmx_header.hpp"

#include <algorithm>

#include "codec/decode.hpp"
#include "ingest/files/image_stack.hpp"
#include "ingest/files/nexus_chain.hpp"
#include "model/errors.hpp"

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

void read_wavelength(const std::optional<H5::Group>& parent, Settings& stated) {
  constexpr double angstroms_per_mm = 1e7;
  const std::optional<H5::Group> beam = parent ? find_group(*parent, "NXbeam", "beam") : std::nullopt;
  if (!beam) return;
  const double wavelength =
      angstroms_per_mm * millimetres(find_dataset(*beam, {"incident_wavelength"}), "angstrom");
  if (wavelength > 0) {
    stated.wavelength = wavelength;
  } else if (const auto energy = find_dataset(*beam, {"incident_energy"}); first_number(energy) > 0) {
    const double electronvolts =
        *first_number(energy) * (hdf5::text_attribute(*energy, "units") == "keV" ? 1000 : 1);
    stated.wavelength = electronvolt_angstroms / electronvolts;
  }
}

/// The pose and the pixels' size, from the module's chains of transformations.
void read_module(const H5::Group& module, SeriesHeader& header) {
  const std::vector<ChainAxis> fast = read_chain(module, "fast_pixel_direction");
  const std::vector<ChainAxis> slow = read_chain(module, "slow_pixel_direction");
  if (fast.empty() || slow.empty()) return;
  if (fast.front().value > 0 && slow.front().value > 0) {
    header.sensor.pixel_fast_mm = static_cast<float>(fast.front().value);
    header.sensor.pixel_slow_mm = static_cast<float>(slow.front().value);
  }

  // Some firmware hangs the pixel directions on nothing, and places only the module's offset.
  const std::vector<ChainAxis> mount =
      fast.size() > 1 ? std::vector(fast.begin() + 1, fast.end()) : read_chain(module, "module_offset");
  DetectorPose pose{move_point(mount, fast.front().offset_mm), turn_vector(mount, fast.front().vector),
                    turn_vector(mount, slow.front().vector)};
  const bool faces_beam = std::fabs(cross(pose.fast, pose.slow).z) > 0.999F;
  if (faces_beam) pose.origin_mm.z = std::fabs(pose.origin_mm.z);  // old files put it upstream of the sample
  // A corner on the beam means that the chain was never filled in.
  if ((pose.origin_mm.x != 0 || pose.origin_mm.y != 0) && distance_mm({.pose = pose}) > 0)
    header.stated.detector_pose = pose;
}

void read_centre_and_distance(const H5::Group& detector, SeriesHeader& header) {
  const auto pixels = [&](const char* name, float pixel_mm) {
    const std::optional<H5::DataSet> dataset = find_dataset(detector, {name});
    const bool is_length = dataset && millimetres_in(hdf5::text_attribute(*dataset, "units")) > 0;
    return is_length ? millimetres(dataset) / pixel_mm
                     : static_cast<float>(first_number(dataset).value_or(0));
  };
  const PixelPosition centre{pixels("beam_center_x", header.sensor.pixel_fast_mm),
                             pixels("beam_center_y", header.sensor.pixel_slow_mm)};
  if (centre.x != 0 || centre.y != 0) header.stated.beam_centre = centre;
  if (const float distance = millimetres(find_dataset(detector, {"distance", "detector_distance"}));
      distance != 0) {
    header.stated.distance_mm = std::fabs(distance);
  }
}

/// Old DECTRIS files may have only this: the first pixel's corner, in metres, and upstream of the sample.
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

std::optional<Bitmap> mask_in(const H5::Group& detector, const std::string& path) try {
  return decode_mask(hdf5::ImageStack(detector, path).image(0));
} catch (const InputError&) {
  return std::nullopt;  // the series then learns its mask
}

std::shared_ptr<const Bitmap> read_mask(const H5::Group& detector) {
  std::optional<Bitmap> mask;
  for (const char* path : {"pixel_mask", "detectorSpecific/pixel_mask", "threshold_1_channel/pixel_mask"}) {
    if (!mask) mask = mask_in(detector, path);
  }
  for (int number = 1; mask && number < 10; ++number) {
    const std::optional<Bitmap> more = mask_in(detector, "pixel_mask_" + std::to_string(number));
    if (more && more->size == mask->size) mask->add(*more);
  }
  return mask ? std::make_shared<const Bitmap>(std::move(*mask)) : nullptr;
}

void read_detector(const H5::Group& detector, SeriesHeader& header) {
  header.sensor = {millimetres(find_dataset(detector, {"x_pixel_size"})),
                   millimetres(find_dataset(detector, {"y_pixel_size"})),
                   millimetres(find_dataset(detector, {"sensor_thickness"})),
                   hdf5::text(find_dataset(detector, {"sensor_material"}))};
  if (header.sensor.thickness_mm > 50) header.sensor.thickness_mm /= 1000;  // millimetres, labelled as metres
  if (const std::optional<H5::Group> module = find_group(detector, "NXdetector_module", "module"))
    read_module(*module, header);
  if (!header.stated.detector_pose) {
    read_centre_and_distance(detector, header);
    read_old_translation(detector, header);
  }
  const auto saturation = first_number(
      find_dataset(detector, {"saturation_value", "detectorSpecific/countrate_correction_count_cutoff",
                              "detectorSpecific/detectorModule_000/countrate_correction_count_cutoff"}));
  if (saturation && *saturation >= 1) header.saturation = std::min(*saturation, 4294967295.0);
  header.mask = read_mask(detector);
}

void read_goniometer(const H5::Group& sample, SeriesHeader& header) {
  for (const std::string& first : {hdf5::text(find_dataset(sample, {"depends_on"})),
                                   std::string("transformations/omega"), std::string("../data/omega")}) {
    if (take_scan_axis(read_chain(sample, first), header)) return;
  }
  // Old DECTRIS files have angles, and no axes.
  for (const std::string axis : {"goniometer/omega", "goniometer/phi"}) {
    const double step_deg =
        first_number(find_dataset(sample, {axis + "_range_average", axis + "_increment"})).value_or(0);
    if (step_deg == 0 && header.stated.oscillation_rad) continue;
    header.start_angle_rad = radians(first_number(find_dataset(sample, {axis, axis + "_start"})).value_or(0));
    header.stated.oscillation_rad = radians(step_deg);
    if (step_deg != 0) return;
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
  read_wavelength(sample, header.stated);
  read_wavelength(find_group(entry, "NXinstrument", "instrument"), header.stated);
  if (const std::optional<H5::Group> detector = detector_in(entry)) read_detector(*detector, header);
  if (sample) read_goniometer(*sample, header);
  return header;
}

bool negatives_are_noise(const H5::Group& entry, int pixel_bytes) {
  const std::optional<H5::Group> detector = detector_in(entry);
  const std::optional<double> lowest =
      detector ? first_number(find_dataset(*detector, {"underload_value", "error_value"})) : std::nullopt;
  // A PILATUS flags with -1 and -2, in 32 bits.
  return lowest ? *lowest < -2 : pixel_bytes < 4;
}

}  // namespace braggd
