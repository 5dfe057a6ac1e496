#include "ingest/files/imgcif.hpp"

#include "ingest/files/axis_chain.hpp"
#include "ingest/files/cif_columns.hpp"
#include "ingest/header_values.hpp"

namespace braggd {
namespace {

/// imgCIF has x along the spindle and z towards the source.
Vec3 cif_vector(const CifColumns& cif, const std::string& tag, std::size_t row) {
  const auto at = [&](const char* index) { return static_cast<float>(cif.number(tag + index, row)); };
  return {-at("[1]"), at("[2]"), -at("[3]")};
}

class CifAxes {
 public:
  explicit CifAxes(const CifColumns& cif) {
    for (std::size_t row = 0; row < cif.rows("_axis.id"); ++row) {
      const Vec3 vector = cif_vector(cif, "_axis.vector", row);
      if (norm(vector) < 1e-6F) continue;
      axes_[cif.text("_axis.id", row)] = {
          {cif.text("_axis.type", row) == "rotation", unit(vector), cif_vector(cif, "_axis.offset", row)},
          cif.text("_axis.equipment", row) == "goniometer",
          cif.text("_axis.depends_on", row)};
    }
    // This frame's own positions come after the scan's, and win.
    set(cif, "_diffrn_scan_axis.", "_increment", &ChainAxis::step);
    set(cif, "_diffrn_scan_axis.", "_start", &ChainAxis::value);
    set(cif, "_diffrn_scan_frame_axis.", "", &ChainAxis::value);
    set(cif, "_array_structure_list_axis.", "", &ChainAxis::value);
    set(cif, "_array_structure_list_axis.", "_increment", &ChainAxis::step);
  }

  /// Empty if a link is broken.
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

/// Writers of decreasing indices also disagree on the other axis' sign. One that leads from the image's
/// corner away from the detector's middle, where that is on the arm, has been written backwards.
void mend_backward_axis(Vec3& heading, Vec3 origin_mm, float length_mm, SeriesHeader& header) {
  const float middle =
      -dot(origin_mm, heading) / length_mm;  // where the sample's normal meets the image, from 0 to 1
  if (std::fabs(middle + 0.5F) > 0.1F) return;
  heading = -heading;
  header.beam_centre_doubt =
      "One of the detector's axes puts the beam off the image, and is taken as reversed.";
}

void read_cif_detector(const CifColumns& cif, const CifAxes& axes, SeriesHeader& header) {
  const PixelAxis fast = pixel_axis(cif, axes, "1");
  const PixelAxis slow = pixel_axis(cif, axes, "2");
  if (fast.chain.empty() || slow.chain.empty() || fast.chain.front().step == 0 ||
      slow.chain.front().step == 0)
    return;
  // One of the two hangs on the other.
  DetectorPose pose{move_point(fast.chain.size() > slow.chain.size() ? fast.chain : slow.chain, {})};
  header.forget_doubts({.detector_pose = pose});
  const auto place = [&](const PixelAxis& axis, int pixels, Vec3& heading) {
    const ChainAxis& own = axis.chain.front();
    const auto pixel_mm = static_cast<float>(std::fabs(own.step));
    const float length_mm = pixel_mm * static_cast<float>(pixels);
    heading = turn_vector(axis.chain, own.step > 0 ? own.vector : -own.vector);
    if (fast.decreasing || slow.decreasing) mend_backward_axis(heading, pose.origin_mm, length_mm, header);
    if (axis.decreasing) {
      pose.origin_mm = pose.origin_mm + heading * length_mm;
      heading = -heading;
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
  take_scan_axis(axes.goniometer(), header);
  if (const double stated = cif.number("_diffrn_radiation_wavelength.wavelength"); stated > 0)
    header.stated.wavelength = stated;
  if (const double overload = cif.number("_array_intensities.overload"); overload >= 1 && !header.saturation)
    header.saturation = static_cast<std::uint32_t>(overload);
}

}  // namespace braggd
