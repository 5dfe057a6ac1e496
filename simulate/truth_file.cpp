#include "simulate/truth_file.hpp"

#include <fmt/os.h>

#include "model/experiment/geometry_json.hpp"

namespace braggd {

void write_truth(const Simulation& simulation, const std::filesystem::path& folder) {
  const Recipe& recipe = simulation.recipe();
  Json truth{{"format_version", 1},
             {"braggd_version", BRAGGD_VERSION},
             {"cell", simulation.crystal().cell},
             {"space_group", simulation.crystal().space_group},
             {"wavelength", tidy(recipe.wavelength)},
             {"beam_centre_px", beam_centre(simulation.geometry())},
             {"distance_mm", tidy(distance_mm(simulation.geometry().detector))},
             {"rotation_axis", recipe.rotation_axis},
             {"oscillation_deg", recipe.oscillation_deg},
             {"start_deg", recipe.start_deg},
             {"mosaicity_deg", tidy(recipe.mosaicity_deg)},
             {"a_matrices", Json::array()}};
  for (std::int64_t frame = 0; frame < (recipe.grids.empty() ? recipe.frames : std::ssize(recipe.lumps));
       ++frame)
    truth["a_matrices"].push_back(or_null(simulation.a_matrix(frame)));
  for (const Lump& lump : recipe.lumps)
    truth["lumps"].push_back({{"centre", lump.centre}, {"radius", tidy(lump.radius)}, {"ice", lump.is_ice}});
  std::filesystem::create_directories(folder);
  fmt::output_file((folder / "truth.json").string()).print("{}\n", truth.dump());
  auto intensities = fmt::output_file((folder / "truth.hkl").string());
  for (const auto& [index, intensity] : simulation.crystal().reflections) {
    intensities.print("{} {} {} {:.6g}\n", index.h, index.k, index.l, intensity);
  }
}

}  // namespace braggd
