#include "output/density_svg.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "output/markup.hpp"

namespace braggd {
namespace {

// In pixels.
constexpr float view_step_px = 7.5F, view_px = view_step_px * (PeakViews::points - 1);
constexpr float view_gap_px = 10, view_caption_px = 28;

/// Marching squares. The crossings on a square's edges are joined in pairs, in their order round the square.
std::string contour_path(const std::vector<float>& view, float level) {
  constexpr std::array<std::array<int, 2>, 5> corners{{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}};
  std::string path;
  for (int row = 0; row + 1 < PeakViews::points; ++row) {
    for (int column = 0; column + 1 < PeakViews::points; ++column) {
      int crossings = 0;
      for (std::size_t edge = 0; edge + 1 < corners.size(); ++edge) {
        const auto [x0, y0] = corners.at(edge);
        const auto [x1, y1] = corners.at(edge + 1);
        const float from = view[(row + y0) * PeakViews::points + column + x0];
        const float to = view[(row + y1) * PeakViews::points + column + x1];
        if ((from > level) == (to > level)) continue;
        const double along = (level - from) / (to - from);
        path += fmt::format("{}{:.1f} {:.1f}", crossings++ % 2 == 0 ? 'M' : 'L',
                            (column + x0 + along * (x1 - x0)) * view_step_px,
                            view_px - (row + y0 + along * (y1 - y0)) * view_step_px);
      }
    }
  }
  return path;
}

const char* atom_colour(int atomic_number) {
  switch (atomic_number) {
    case 6: return "#d8c86a";
    case 7: return "#7d9cff";
    case 8: return "#ff6b6b";
    case 16: return "#a6e05a";
    default: return "#ffffff";
  }
}

/// Sticks for the atoms in and near the slab, with the name of the atom that is nearest to the peak.
std::string atom_sticks(const std::vector<ModelAtom>& atoms, std::size_t axis, const MapPeak& peak) {
  constexpr float longest_bond = 1.9F;  // angstrom; takes in carbon to sulphur, and no hydrogen bond
  // In angstrom. An atom this near still has density in the slab.
  constexpr float depth = PeakViews::half_slab + 0.5F;
  const auto in_view = [&](Vec3 position) {
    const std::array along{position.x, position.y, position.z};
    const float scale = view_step_px / PeakViews::step;
    return Vec3{view_px / 2 + along.at((axis + 1) % 3) * scale,
                view_px / 2 - along.at((axis + 2) % 3) * scale, along.at(axis)};
  };
  std::string svg;
  for (const ModelAtom& atom : atoms) {
    const Vec3 at = in_view(atom.position);
    if (std::fabs(at.z) > depth || std::min(at.x, at.y) < 0 || std::max(at.x, at.y) > view_px) continue;
    std::string halves;
    for (const ModelAtom& other : atoms) {
      if (norm(other.position - atom.position) > longest_bond) continue;
      const Vec3 middle = in_view((atom.position + other.position) / 2);
      halves += fmt::format("M{:.0f} {:.0f}L{:.0f} {:.0f}", at.x, at.y, middle.x, middle.y);
    }
    svg += fmt::format(
        R"(<path stroke="{0}" stroke-width="2.5" d="{1}"/><circle cx="{2:.0f}" cy="{3:.0f}" r="2.5" fill="{0}"/>)",
        atom_colour(atom.atomic_number), halves, at.x, at.y);
    if (atom.label() == peak.nearest_atom)
      svg += fmt::format(
          R"(<text x="{:.0f}" y="{:.0f}" dy="-7" text-anchor="middle" fill="#fff" font-size="11">{}</text>)",
          at.x, at.y, escaped(atom.label()));
  }
  return svg;
}

std::string peak_row(const MapPeaks& found, const char* name, const char* colour, float top) {
  constexpr float density_level = 1.5F, first_level = 3;  // sigmas, as crystallographers usually contour
  const MapPeak& peak = found.peaks.front();
  std::string svg = fmt::format(
      R"(<text x="{}" y="{}" fill="#e3e9f0"><tspan fill="{}">{}: {:.1f} σ, drawn at 3, 6, 12 … σ</tspan>)"
      R"(<tspan dx="16" fill="#6aa9e9">2mFo−DFc at 1.5 σ</tspan><tspan dx="16">{:.1f} Å from {}</tspan></text>)",
      view_gap_px, top + view_caption_px - view_gap_px + 1, colour, name, peak.height_sigma, peak.distance,
      escaped(peak.nearest_atom));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::string contours;
    for (int doublings = 0; std::ldexp(first_level, doublings) < peak.height_sigma; ++doublings)
      contours += contour_path(found.highest.peak_map.at(axis), std::ldexp(first_level, doublings));
    svg += fmt::format(
        R"(<svg x="{0}" y="{1}" width="{2}" height="{2}" fill="none" stroke-linecap="round">)"
        R"(<rect width="{2}" height="{2}" fill="#070a0e"/><path stroke="#3f7fc4" d="{3}"/>)"
        R"(<path stroke="{4}" stroke-width="1.6" d="{5}"/>{6}<text x="6" y="{7}" fill="#94a3b5" font-size="11">along {8}; 12 Å wide</text></svg>)",
        view_gap_px + static_cast<float>(axis) * (view_px + view_gap_px), top + view_caption_px, view_px,
        contour_path(found.highest.density.at(axis), density_level), colour, contours,
        atom_sticks(found.highest.atoms, axis, peak), view_px - view_gap_px / 2,
        std::string_view("xyz").at(axis));
  }
  return svg;
}

}  // namespace

std::string density_svg(const FirstMap& map) {
  std::string rows;
  float top = 0;
  const auto add_row = [&](const MapPeaks& found, const char* name, const char* colour) {
    if (found.peaks.empty()) return;
    rows += peak_row(found, name, colour, top);
    top += view_caption_px + view_px;
  };
  add_row(map.difference, "Highest mFo−DFc peak", "#4fe08a");
  add_row(map.anomalous, "Highest anomalous peak", "#f58cf0");
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" font-family="sans-serif" font-size="13">)"
      R"(<rect width="100%" height="100%" rx="6" fill="#1a212b"/>{}</svg>)",
      3 * view_px + 4 * view_gap_px, top + view_gap_px, rows);
}

}  // namespace braggd
