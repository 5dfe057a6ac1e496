#include "output/messages.hpp"

#include <fmt/chrono.h>

namespace braggd {
namespace {

Json rounded(const std::optional<double>& value, int decimals) {
  return value ? Json(tidy(*value, decimals)) : Json();
}

Json cell_json(const Cell& cell) {
  Json numbers = Json::array();
  for (const double parameter : cell) numbers.push_back(tidy(parameter, 3));
  return numbers;
}

template <class Enum>
Json name_or_null(const std::optional<Enum>& value) {
  return value ? Json(name(*value)) : Json();
}

/// Under the keys that set them.
Json settings_json(const SeriesInfo& series) {
  const Settings& settings = series.settings;
  Json json{
      {"mode", name(series.mode)},
      {"oscillation", tidy(degrees(settings.oscillation_rad.value_or(0)))},
      {"rotation_axis", settings.rotation_axis.value_or(default_rotation_axis)},
      {"wavelength", rounded(settings.wavelength, 6)},
      {"beam_centre", series.geometry ? Json(beam_centre(*series.geometry)) : or_null(settings.beam_centre)},
      {"distance",
       rounded(series.geometry ? distance_mm(series.geometry->detector) : settings.distance_mm, 3)}};
  if (series.geometry) json["detector_pose"] = series.geometry->detector.pose;
  if (const auto& grid = settings.grid) {
    json["grid"] = {{"columns", grid->columns},
                    {"rows", grid->rows},
                    {"snake", grid->snake},
                    {"vertical", grid->vertical}};
  }
  if (const auto& wedges = settings.wedges) {
    json["wedges"]["frames"] = wedges->frames;
    for (const double start : wedges->starts_rad)
      json["wedges"]["starts_deg"].push_back(tidy(degrees(start)));
  }
  if (settings.cell) json["cell"] = *settings.cell;
  if (settings.space_group) json["space_group"] = *settings.space_group;
  if (settings.folder) json["folder"] = *settings.folder;
  if (settings.tag) json["tag"] = *settings.tag;
  return json;
}

Json geometry_json(const std::optional<Geometry>& geometry) {
  if (!geometry) return nullptr;
  return {{"beam_centre_px", beam_centre(*geometry)},
          {"distance_mm", tidy(distance_mm(geometry->detector), 3)}};
}

Json frame_counts(const SeriesInfo& series, const SeriesTotals& totals) {
  Json counts{{"expected", or_null(series.frames_expected)}};
  for (std::size_t i = 0; i < totals.frames.size(); ++i)
    counts[frame_status_names.at(i)] = totals.frames.at(i);
  counts["not_sent"] = totals.not_sent;
  return counts;
}

}  // namespace

Json start_fields(const SeriesInfo& series, const std::optional<std::string>& folder) {
  return {{"mode", name(series.mode)},
          {"frames_expected", or_null(series.frames_expected)},
          {"first_frame", series.first_frame},
          {"detector_series_id", or_null(series.detector_series_id)},
          {"acquisition_id", nullptr},
          {"start_time",
           fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(series.start_time)))},
          {"folder", or_null(folder)},
          {"settings", settings_json(series)}};
}

Json lattice_fields(const Lattice& lattice) {
  return {{"bravais", name(lattice.bravais)},
          {"cell", cell_json(lattice.cell)},
          {"reduced_cell", cell_json(lattice.reduced_cell)},
          {"a_matrix", lattice.a_matrix},
          {"indexed_spots", lattice.indexed_spots},
          {"rmsd_px", tidy(lattice.rmsd_px, 3)}};
}

Json frame_fields(const FrameResult& frame, Clock::time_point now) {
  Json json{{"frame", frame.number}, {"status", name(frame.status)}};
  if (!frame.fault.empty()) json["reason"] = frame.fault;
  if (frame.status != FrameStatus::ok) return json;

  Json lattices = Json::array();
  for (const IndexedCrystal& crystal : frame.crystals) lattices.push_back(lattice_fields(crystal.lattice));
  json["angle_deg"] = tidy(degrees(frame.angle_rad));
  json["spots"] = frame.spots.size();
  json["spots_no_ice"] = frame.spots_no_ice;
  json["spot_intensity"] = tidy(frame.spot_intensity, 1);
  json["resolution"] = rounded(frame.resolution, 2);
  json["background"] = rounded(frame.background, 4);
  json["saturated_pixels"] = frame.saturated_pixels;
  json["hit"] = frame.hit;
  json["lattices"] = std::move(lattices);
  json["reflections"] = frame.reflections;
  json["i_over_sigma"] = rounded(frame.i_over_sigma, 2);
  json["latency_ms"] = tidy(1000 * Seconds(now - frame.arrival).count(), 3);
  json["shed"] = Json::array();
  return json;
}

Json advice_fields(const Advice& advice) {
  Json json{{"code", advice.code}, {"text", advice.text}};
  for (const auto& [figure, value] : advice.figures)
    json[figure] = value == std::round(value) ? Json(std::llround(value)) : Json(tidy(value, 3));
  return json;
}

Json summary_fields(const SeriesInfo& series, const SeriesTotals& totals,
                    const std::vector<Advice>& warnings) {
  Json lattices = Json::array();
  for (const Lattice& lattice : totals.lattices) lattices.push_back(lattice_fields(lattice));
  Json warning_list = Json::array();
  for (const Advice& warning : warnings) warning_list.push_back(advice_fields(warning));
  return {{"complete", totals.end_reason.has_value()},
          {"end_reason", name_or_null(totals.end_reason)},
          {"frames", frame_counts(series, totals)},
          {"frames_dropped", totals.dropped},
          {"geometry", geometry_json(totals.geometry)},
          {"hits", totals.hits},
          {"indexed", totals.indexed},
          {"bravais", name_or_null(totals.bravais)},
          {"cell", totals.cell ? cell_json(*totals.cell) : Json()},
          {"lattices", std::move(lattices)},
          {"space_group", nullptr},
          {"space_group_alternatives", nullptr},
          {"resolution", rounded(totals.resolution, 2)},
          {"statistics", nullptr},
          {"warnings", std::move(warning_list)},
          {"decisions", Json::array()}};
}

}  // namespace braggd
