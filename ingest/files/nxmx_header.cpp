#include "ingest/files/nxmx_header.hpp"

#include <algorithm>

#include "codec/decode.hpp"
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
  const std::optional<H5::Group> beam = parent ? find_group(*parent, "NXbeam") : std::nullopt;
  if (!beam) return;
  const double wavelength =
      angstroms_per_mm * millimetres(find_dataset(*beam, {"incident_wavelength"}), "angstrom");
  if (wavelength > 0) stated.wavelength = wavelength;
}

/// The pose and the pixels' size, from the module's chains of transformations.
void read_module(const H5::Group& module, SeriesHeader& header) {
  const std::vector<NexusAxis> fast = read_chain(module, "fast_pixel_direction");
  const std::vector<NexusAxis> slow = read_chain(module, "slow_pixel_direction");
  if (fast.empty() || slow.empty()) return;
  header.sensor.pixel_fast_mm = static_cast<float>(fast.front().value);
  header.sensor.pixel_slow_mm = static_cast<float>(slow.front().value);

  // Some firmware hangs the pixel directions on nothing, and places only the module's offset.
  const std::vector<NexusAxis> mount =
      fast.size() > 1 ? std::vector(fast.begin() + 1, fast.end()) : read_chain(module, "module_offset");
  DetectorPose pose{move_point(mount, fast.front().offset_mm), turn_vector(mount, fast.front().vector),
                    turn_vector(mount, slow.front().vector)};
  const bool faces_beam = std::fabs(cross(pose.fast, pose.slow).z) > 0.999F;
  if (faces_beam) pose.origin_mm.z = std::fabs(pose.origin_mm.z);  // old files put it upstream of the sample
  // A corner on the beam means that the chain was never filled in.
  if ((pose.origin_mm.x != 0 || pose.origin_mm.y != 0) && norm(pose.origin_mm) > 0)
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

std::shared_ptr<const Bitmap> read_mask(const H5::Group& detector) try {
  const auto dataset =
      find_dataset(detector, {"pixel_mask", "detectorSpecific/pixel_mask", "threshold_1_channel/pixel_mask"});
  return dataset ? std::make_shared<const Bitmap>(decode_mask(hdf5::read_image(*dataset, 0))) : nullptr;
} catch (const InputError&) {
  return nullptr;  // the series then learns its mask
}

void read_detector(const H5::Group& detector, SeriesHeader& header) {
  header.sensor = {millimetres(find_dataset(detector, {"x_pixel_size"})),
                   millimetres(find_dataset(detector, {"y_pixel_size"})),
                   millimetres(find_dataset(detector, {"sensor_thickness"})),
                   hdf5::text(find_dataset(detector, {"sensor_material"}))};
  if (header.sensor.thickness_mm > 50) header.sensor.thickness_mm /= 1000;  // millimetres, labelled as metres
  if (const std::optional<H5::Group> module = find_group(detector, "NXdetector_module"))
    read_module(*module, header);
  if (!header.stated.detector_pose) read_centre_and_distance(detector, header);
  const auto saturation = first_number(
      find_dataset(detector, {"saturation_value", "detectorSpecific/countrate_correction_count_cutoff"}));
  if (saturation && *saturation >= 1) header.saturation = std::min(*saturation, 4294967295.0);
  header.mask = read_mask(detector);
}

void read_goniometer(const H5::Group& sample, SeriesHeader& header) {
  const std::vector<NexusAxis> chain = read_chain(sample, hdf5::text(find_dataset(sample, {"depends_on"})));
  // The scan axis is the one that turns, or else the one that carries the others.
  std::optional<std::size_t> scan;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (chain[i].is_rotation && (!scan || chain[*scan].step == 0)) scan = i;
  }
  if (scan) {
    header.start_angle_rad = chain[*scan].value;
    header.stated.oscillation_rad = chain[*scan].step;
    header.stated.rotation_axis = turn_vector(std::span(chain).subspan(*scan + 1), chain[*scan].vector);
  } else {
    header.start_angle_rad = radians(first_number(find_dataset(sample, {"goniometer/omega"})).value_or(0));
    header.stated.oscillation_rad =
        radians(first_number(find_dataset(sample, {"goniometer/omega_range_average"})).value_or(0));
  }
}

}  // namespace

SeriesHeader read_nxmx_header(const H5::Group& entry) {
  SeriesHeader header;
  const std::optional<H5::Group> instrument = find_group(entry, "NXinstrument");
  const std::optional<H5::Group> sample = find_group(entry, "NXsample");
  read_wavelength(sample, header.stated);
  read_wavelength(instrument, header.stated);
  if (const auto detector = instrument ? find_group(*instrument, "NXdetector") : std::nullopt)
    read_detector(*detector, header);
  if (sample) read_goniometer(*sample, header);
  return header;
}

}  // namespace braggd
