// CrystFEL's laboratory frame is the same as NeXus's. Its lengths are in metres, pixels and nanometres.
#include "output/crystfel_stream.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <future>
#include "output/stored_still.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

/// A form is a set of crystals whose cells agree. Form 0 is the commonest, and -1 holds the crystals of none.
std::string stream_name(int form) {
  if (form == 0) return "crystals.stream";
  return form < 0 ? "crystals-stray.stream" : fmt::format("crystals-{}.stream", form + 1);
}

std::string geometry_text(const Geometry& geometry) {
  const Detector& detector = geometry.detector;
  const DetectorPose& pose = detector.pose;
  const auto direction = [](Vec3 v) { return fmt::format("{:+.6f}x {:+.6f}y {:+.6f}z", v.x, v.y, v.z); };
  return fmt::format(
      "----- Begin geometry file -----\nphoton_energy = {:.2f} eV\nclen = {:.6f} m\nres = "
      "{:.3f}\nadu_per_photon = 1\n"
      "data = /entry/data/data\ndim0 = %\ndim1 = ss\ndim2 = fs\n"
      "p0/min_fs = 0\np0/max_fs = {}\np0/min_ss = 0\np0/max_ss = {}\np0/fs = {}\np0/ss = {}\n"
      "p0/corner_x = {:.3f}\np0/corner_y = {:.3f}\n----- End geometry file -----\n",
      electronvolt_angstroms / geometry.wavelength, pose.origin_mm.z / 1000, 1000 / detector.pixel_fast_mm,
      detector.width - 1, detector.height - 1, direction(pose.fast),
      direction(pose.slow * (detector.pixel_slow_mm / detector.pixel_fast_mm)),
      pose.origin_mm.x / detector.pixel_fast_mm, pose.origin_mm.y / detector.pixel_fast_mm);
}

std::string lattice_text(Bravais bravais) {
  static const std::map<char, std::pair<const char*, char>> systems{
      {'a', {"triclinic", '*'}},  {'m', {"monoclinic", 'b'}}, {'o', {"orthorhombic", '*'}},
      {'t', {"tetragonal", 'c'}}, {'h', {"hexagonal", 'c'}},  {'c', {"cubic", '*'}}};
  const auto [system, unique_axis] = systems.at(name(bravais).front());
  return fmt::format("lattice_type = {}\ncentering = {}\nunique_axis = {}\n", system,
                     bravais == Bravais::hR ? 'H' : name(bravais).back(), unique_axis);
}

std::string unit_cell_text(const CrystalForm& form) {
  const auto [a, b, c, alpha, beta, gamma] = form.cell;
  return fmt::format(
      "----- Begin unit cell -----\nCrystFEL unit cell file version 1.0\n\n{}a = {:.3f} A\nb = {:.3f} A\nc = "
      "{:.3f} A\n"
      "al = {:.3f} deg\nbe = {:.3f} deg\nga = {:.3f} deg\n----- End unit cell -----\n",
      lattice_text(form.bravais), a, b, c, alpha, beta, gamma);
}

std::string crystal_text(const StoredStill& crystal) {
  // CrystFEL models a reciprocal lattice point as a sphere, where braggd has a Gaussian. The sphere's radius
  // is taken as two sigmas, at half the crystal's highest 1/d.
  constexpr double sigmas_per_radius = 2;
  constexpr int angstroms_per_nm = 10;
  const Mat3 a_matrix = crystal.a_matrix();
  const auto [a, b, c, alpha, beta, gamma] = cell_of(dual(a_matrix));
  const auto axis = [](const char* label, Vec3 v) {
    return fmt::format("{} = {:+.7f} {:+.7f} {:+.7f} nm^-1\n", label, angstroms_per_nm * v.x,
                       angstroms_per_nm * v.y, angstroms_per_nm * v.z);
  };
  const float resolution = crystal.still.resolution;
  const float point_sigma = std::sqrt(
      PartialityModel(crystal.placement.fit).of({0.5F / resolution, 0, 0}, 0).lattice_point_variance);
  std::string text = fmt::format(
      "--- Begin crystal\nCell parameters {:.5f} {:.5f} {:.5f} nm, {:.5f} {:.5f} {:.5f} "
      "deg\n{}{}{}{}profile_radius = {:.5f} nm^-1\n"
      "diffraction_resolution_limit = {:.2f} nm^-1 or {:.2f} A\nnum_reflections = {}\nReflections measured "
      "after indexing\n"
      "   h    k    l          I   sigma(I)       peak background  fs/px  ss/px panel\n",
      a / angstroms_per_nm, b / angstroms_per_nm, c / angstroms_per_nm, alpha, beta, gamma,
      axis("astar", a_matrix.a), axis("bstar", a_matrix.b), axis("cstar", a_matrix.c),
      lattice_text(crystal.bravais), angstroms_per_nm * sigmas_per_radius * point_sigma,
      angstroms_per_nm / resolution, resolution, crystal.reflections.size());
  fmt::memory_buffer rows;
  for (const Reflection& each : crystal.reflections) {
    const auto [h, k, l] = crystal.index_of(each);
    fmt::format_to(fmt::appender(rows),
                   FMT_COMPILE("{:4} {:4} {:4} {:10.2f} {:10.2f}       0.00 {:10.2f} {:6.1f} {:6.1f} p0\n"),
                   h, k, l, each.fitted, each.fitted_sigma, each.background, each.centre.x, each.centre.y);
  }
  return text.append(rows.data(), rows.size()).append("End of reflections\n--- End crystal\n");
}

/// The stream file of one crystal form. The crystals of one frame share a chunk.
class StreamFile {
 public:
  StreamFile(std::filesystem::path path, const PlacedStills& placed, int form, std::string image_file)
      : path_(std::move(path)),
        file_(open_for_writing(partial_path(path_))),
        image_file_(std::move(image_file)),
        photon_energy_(electronvolt_angstroms / placed.run.geometry.wavelength) {
    file_ << "CrystFEL stream format 2.3\nGenerated by braggd " BRAGGD_VERSION "\n"
          << geometry_text(placed.run.geometry);
    if (form >= 0) file_ << unit_cell_text(placed.forms.at(form));
  }

  void add(std::int64_t frame, const std::string& crystal) {
    if (frame != frame_) {
      end_chunk();
      file_ << fmt::format(
          "----- Begin chunk -----\nImage filename: {}\nEvent: //{}\nImage serial number: {}\nhit = "
          "1\nindexed_by = file\n"
          "photon_energy_eV = {:.6f}\nbeam_divergence = 0.00e+00 rad\nbeam_bandwidth = 1.00e-04 (fraction)\n",
          image_file_, frame, frame + 1, photon_energy_);
    }
    frame_ = frame;
    file_ << crystal;
  }

  void finish() {
    end_chunk();
    file_.close();
    std::filesystem::rename(partial_path(path_), path_);
  }

 private:
  void end_chunk() {
    if (frame_) file_ << "----- End chunk -----\n";
  }

  std::filesystem::path path_;
  std::ofstream file_;
  std::string image_file_;
  double photon_energy_;  // eV
  std::optional<std::int64_t> frame_;
};

}  // namespace

void write_crystfel_streams(const PlacedStills& placed, const SeriesInfo& series,
                            const std::filesystem::path& folder) {
  std::string image_file = series.settings.image_file.value_or(series.id);
  // A control character, such as a newline, would break the stream's lines.
  std::ranges::replace_if(
      image_file, [](unsigned char c) { return c < ' '; }, '?');
  std::map<int, StreamFile> files;
  for_each_stored_still(placed, [&](std::span<const StoredStill> crystals) {
    // Formatting the text takes far longer than writing it, so several threads share that work.
    constexpr std::size_t threads = 8;
    std::vector<std::string> texts(crystals.size());
    std::vector<std::future<void>> parts;
    for (std::size_t part = 0; part < threads; ++part) {
      parts.push_back(std::async(std::launch::async, [&, part] {
        for (std::size_t i = part; i < crystals.size(); i += threads) texts[i] = crystal_text(crystals[i]);
      }));
    }
    for (std::future<void>& part : parts) part.get();
    for (std::size_t i = 0; i < crystals.size(); ++i) {
      const int form = crystals[i].placement.form;
      files.try_emplace(form, folder / stream_name(form), placed, form, image_file)
          .first->second.add(crystals[i].still.frame, texts[i]);
    }
  });
  for (auto& [form, file] : files) file.finish();
}

}  // namespace braggd
