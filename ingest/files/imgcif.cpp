#include "ingest/files/imgcif.hpp"

#include "ingest/files/axis_chain.hpp"
#include "ingest/files/cif_columns.hpp"
#include "ingest/header_values.hpp"

namespace braggd {
namespace {

/// Reads a vector, and converts it to the NeXus frame. imgCIF has x along the spindle and z towards the
/// source.
Vec3 cif_vector(const CifColumns& cif, const std::string& tag, std::size_t row) {
  const auto at = [&](const char* index) { return static_cast<float>(cif.number(tag + index, row)); };
  return {-at("[1]"), at("[2]"), -at("[3]")};
}

class CifAxes {
 public:
  explicit CifAxes(const CifColumns& cif) {
    for (std::size_t row = 0; row < cif.rows("_axis.id"); ++row) {
      const Vec3 vector = cif_vector(cif, "_axis.vector", row);
      constexpr float zero_length = 1e-6F;  // such a vector has no direction
      if (norm(vector) < zero_length) continue;
      axes_[cif.text("_axis.id", row)] = {
          {cif.text("_axis.type", row) == "rotation", unit(vector), cif_vector(cif, "_axis.offset", row)},
          cif.text("_axis.equipment", row) == "goniometer",
          cif.text("_axis.depends_on", row)};
    }
    // The frame's own positions are read after the scan's, so that they take precedence.
    set(cif, "_diffrn_scan_axis.", "_increment", &ChainAxis::step);
    set(cif, "_diffrn_scan_axis.", "_start", &ChainAxis::value);
    set(cif, "_diffrn_scan_frame_axis.", "", &ChainAxis::value);
    set(cif, "_array_structure_list_axis.", "", &ChainAxis::value);
    set(cif, "_array_structure_list_axis.", "_increment", &ChainAxis::step);
  }

  /// The chain from axis `id` to the floor; empty if a link is broken.
  [[nodiscard]] std::vector<ChainAxis> chain_from(std::string id) const {
    std::vector<ChainAxis> chain;
    for (; !id.empty(); id = axes_.at(id).depends_on) {
      if (!axes_.contains(id) || chain.size() == longest_chain) return {};
      chain.push_back(axes_.at(id).axis);
    }
    return chain;
  }

  [[nodiscard]] std::vector<ChainAxis> goniometer() const {
    std::vector<ChainAxis> longest;
    for (const auto& [id, entry] : axes_) {
      if (std::vector<ChainAxis> chain = chain_from(id); entry.holds_sample && chain.size() > longest.size())
        longest = std::move(chain);
    }
    return longest;
  }

 private:
  struct Entry {
    ChainAxis axis;
    bool holds_sample{};
    std::string depends_on;
  };

  void set(const CifColumns& cif, const std::string& category, const char* suffix,
           double ChainAxis::*member) {
    for (std::size_t row = 0; row < cif.rows(category + "axis_id"); ++row) {
      const auto found = axes_.find(cif.text(category + "axis_id", row));
      if (found == axes_.end()) continue;
      ChainAxis& axis = found->second.axis;
      const std::string tag = category + (axis.is_rotation ? "angle" : "displacement") + suffix;
      if (!cif.text(tag, row).empty())
        axis.*member = cif.number(tag, row) * (axis.is_rotation ? radians(1) : 1);
    }
  }

  std::map<std::string, Entry> axes_;
};

std::size_t row_with(const CifColumns& cif, const std::string& tag, const std::string& value) {
  std::size_t row = 0;
  while (row < cif.rows(tag) && cif.text(tag, row) != value) ++row;
  return row;
}

struct PixelAxis {
  std::vector<ChainAxis> chain;
  bool decreasing{};  // the pixels are stored from the axis' far end
};

/// The axis that the pixels run along. The fast one has precedence 1, and the slow one 2.
PixelAxis pixel_axis(const CifColumns& cif, const CifAxes& axes, const char* precedence) {
  const std::size_t index = row_with(cif, "_array_structure_list.precedence", precedence);
  const std::size_t set = row_with(cif, "_array_structure_list_axis.axis_set_id",
                                   cif.text("_array_structure_list.axis_set_id", index));
  return {axes.chain_from(cif.text("_array_structure_list_axis.axis_id", set)),
          cif.text("_array_structure_list.direction", index) == "decreasing"};
}

/// Programs that write decreasing indices also disagree on the sign of the other axis. If an axis puts the
/// detector's middle half an image before the first pixel, rather than half an image after it, the axis was
/// written backwards, and is reversed here.
void mend_backward_axis(Vec3& direction, Vec3 origin_mm, float length_mm, SeriesHeader& header) {
  // Where the normal from the sample meets the detector's plane: 0 at the image's corner, 1 at its far edge.
  const float middle = -dot(origin_mm, direction) / length_mm;
  // A fraction of the image's length. It is empirical, and small enough to spare offset detectors.
  constexpr float tolerance = 0.1F;
  if (std::fabs(middle + 0.5F) > tolerance) return;
  direction = -direction;
  header.beam_centre_doubt =
      "One of the detector's axes puts the beam off the image, and is taken as reversed.";
}

void read_cif_detector(const CifColumns& cif, const CifAxes& axes, SeriesHeader& header) {
  const PixelAxis fast = pixel_axis(cif, axes, "1");
  const PixelAxis slow = pixel_axis(cif, axes, "2");
  if (fast.chain.empty() || slow.chain.empty() || fast.chain.front().step == 0 ||
      slow.chain.front().step == 0)
    return;
  // One pixel axis depends on the other, so the longer chain includes both.
  DetectorPose pose{move_point(fast.chain.size() > slow.chain.size() ? fast.chain : slow.chain, {})};
  header.forget_doubts({.detector_pose = pose});
  const auto place = [&](const PixelAxis& axis, int pixels, Vec3& direction) {
    const ChainAxis& own = axis.chain.front();
    const auto pixel_mm = static_cast<float>(std::fabs(own.step));
    const float length_mm = pixel_mm * static_cast<float>(pixels);
    direction = rotate_by_chain(axis.chain, own.step > 0 ? own.vector : -own.vector);
    if (fast.decreasing || slow.decreasing) mend_backward_axis(direction, pose.origin_mm, length_mm, header);
    if (axis.decreasing) {
      pose.origin_mm = pose.origin_mm + direction * length_mm;
      direction = -direction;
    }
    return pixel_mm;
  };
  header.sensor.pixel_fast_mm = place(fast, header.size->width, pose.fast);
  header.sensor.pixel_slow_mm = place(slow, header.size->height, pose.slow);
  header.stated = overlay(header.stated, {.detector_pose = pose});
}

}  // namespace

void read_imgcif(std::string_view text, SeriesHeader& header) {
  const CifColumns cif(text);
  const CifAxes axes(cif);
  read_cif_detector(cif, axes, header);
  if (cif.rows("_array_structure_list.precedence") > 2) note_several_panels(header);
  const std::optional<double> plain_oscillation = header.stated.oscillation_rad;
  take_scan_axis(axes.goniometer(), header);
  if (cif.rows("_diffrn_scan_axis.angle_increment") == 0) header.stated.oscillation_rad = plain_oscillation;
  if (const double stated = cif.number("_diffrn_radiation_wavelength.wavelength"); stated > 0)
    header.stated.wavelength = stated;
  if (const double overload = cif.number("_array_intensities.overload"); overload >= 1 && !header.saturation)
    header.saturation = static_cast<std::uint32_t>(overload);
}

}  // namespace braggd
