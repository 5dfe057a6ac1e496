#include "ingest/files/imgcif.hpp"

#include "ingest/files/axis_chain.hpp"
#include "ingest/files/cif_columns.hpp"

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

/// The chain of the axis that the pixels run along. The fast one has precedence 1, and the slow one 2.
std::vector<ChainAxis> pixel_chain(const CifColumns& cif, const CifAxes& axes, const char* precedence) {
  const std::size_t index = row_with(cif, "_array_structure_list.precedence", precedence);
  const std::size_t set = row_with(cif, "_array_structure_list_axis.axis_set_id",
                                   cif.text("_array_structure_list.axis_set_id", index));
  std::vector<ChainAxis> chain = axes.chain_from(cif.text("_array_structure_list_axis.axis_id", set));
  // Writers disagree on where a decreasing index begins, so such a file keeps its plain header's geometry.
  return cif.text("_array_structure_list.direction", index) == "decreasing" ? std::vector<ChainAxis>{}
                                                                            : chain;
}

void read_cif_detector(const CifColumns& cif, const CifAxes& axes, SeriesHeader& header) {
  const std::vector<ChainAxis> fast = pixel_chain(cif, axes, "1");
  const std::vector<ChainAxis> slow = pixel_chain(cif, axes, "2");
  if (fast.empty() || slow.empty() || fast.front().step == 0 || slow.front().step == 0) return;
  const auto heading = [](const std::vector<ChainAxis>& chain) {
    return turn_vector(chain, chain.front().vector * (chain.front().step > 0 ? 1.0F : -1.0F));
  };
  // One of the two hangs on the other.
  header.stated.detector_pose = {move_point(fast.size() > slow.size() ? fast : slow, {}), heading(fast),
                                 heading(slow)};
  header.stated.beam_centre.reset();
  header.stated.distance_mm.reset();
  header.sensor.pixel_fast_mm = static_cast<float>(std::fabs(fast.front().step));
  header.sensor.pixel_slow_mm = static_cast<float>(std::fabs(slow.front().step));
}

}  // namespace

void read_imgcif(std::string_view text, SeriesHeader& header) {
  const CifColumns cif(text);
  const CifAxes axes(cif);
  read_cif_detector(cif, axes, header);
  take_scan_axis(axes.goniometer(), header);
  if (const double stated = cif.number("_diffrn_radiation_wavelength.wavelength"); stated > 0)
    header.stated.wavelength = stated;
  if (const double overload = cif.number("_array_intensities.overload"); overload >= 1 && !header.saturation)
    header.saturation = static_cast<std::uint32_t>(overload);
}

}  // namespace braggd
