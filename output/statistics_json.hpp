// How merging statistics look in JSON.
#pragma once

#include <optional>

#include "model/results/merged.hpp"
#include "support/json.hpp"

namespace braggd {

inline Json rounded(const std::optional<double>& value, int decimals) {
  return value ? Json(tidy(*value, decimals)) : Json();
}

inline Json shell_json(const ShellStatistics& shell) {
  return {{"d_max", tidy(shell.d_max, 4)},
          {"d_min", tidy(shell.d_min, 4)},
          {"observations", shell.observations},
          {"unique", shell.unique},
          {"completeness", tidy(shell.completeness, 4)},
          {"multiplicity", rounded(shell.multiplicity, 2)},
          {"i_over_sigma", rounded(shell.i_over_sigma, 2)},
          {"r_merge", rounded(shell.r_merge, 4)},
          {"r_meas", rounded(shell.r_meas, 4)},
          {"r_pim", rounded(shell.r_pim, 4)},
          {"r_split", rounded(shell.r_split, 4)},
          {"cc_half", rounded(shell.cc_half, 4)},
          {"cc_star", rounded(shell.cc_star, 4)},
          {"cc_anomalous", rounded(shell.cc_anomalous, 4)}};
}

inline Json statistics_json(const Statistics& statistics) {
  Json json{{"overall", shell_json(statistics.overall)},
            {"to_resolution", shell_json(statistics.to_resolution)}};
  for (const ShellStatistics& shell : statistics.shells) json["shells"].push_back(shell_json(shell));
  json["anomalous_resolution"] = rounded(statistics.anomalous_resolution, 2);
  return json;
}

}  // namespace braggd
