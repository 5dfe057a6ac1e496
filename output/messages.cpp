#include "output/messages.hpp"

#include <fmt/chrono.h>

#include "model/experiment/detector_layout.hpp"
#include "output/finished_fields.hpp"
#include "output/statistics_json.hpp"

namespace braggd {
namespace {

Json cell_json(const Cell& cell, int decimals = 3) {
  Json numbers = Json::array();
  for (const double parameter : cell) numbers.push_back(tidy(parameter, decimals));
  return numbers;
}

template <class Enum>
Json name_or_null(const std::optional<Enum>& value) {
  return value ? Json(name(*value)) : Json();
}

Json grid_json(const Grid& grid) {
  Json json{
      {"columns", grid.columns}, {"rows", grid.rows}, {"snake", grid.snake}, {"vertical", grid.vertical}};
  if (!grid.step_um.empty()) json["step_um"] = grid.step_um;
  if (!grid.origin_um.empty()) json["origin_um"] = grid.origin_um;
  if (grid.omega_deg) json["omega"] = *grid.omega_deg;
  if (grid.pair_with) json["pair_with"] = *grid.pair_with;
  return json;
}

Json crystal_json(const GridCrystal& crystal) {
  const auto to_a_thousandth = [](std::vector<double> values) {
    for (double& value : values) value = tidy(value, 3);
    return values;
  };
  Json json{{"centre_of_mass", to_a_thousandth(crystal.centre_of_mass)},
            {"max_voxel", crystal.max_voxel},
            {"max_count", std::llround(crystal.max_count)},
            {"n_voxels", crystal.voxels},
            {"total_count", std::llround(crystal.total_count)},
            {"bounding_box", Json::array({crystal.lowest, crystal.beyond})}};
  if (!crystal.centre_um.empty()) json["centre_um"] = to_a_thousandth(crystal.centre_um);
  json.update({{"size_um", crystal.size_um.empty() ? Json() : Json(to_a_thousandth(crystal.size_um))},
               {"resolution", rounded(crystal.resolution, 2)},
               {"bravais", crystal.lattice ? Json(name(crystal.lattice->bravais)) : Json()},
               {"cell", crystal.lattice ? cell_json(crystal.lattice->cell) : Json()},
               {"single", or_null(crystal.is_single)}});
  return json;
}

/// Each setting appears under the same key with which a user sets it.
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
  if (series.geometry && !series.geometry->table) json["detector_pose"] = series.geometry->detector.pose;
  json.update(chosen_settings(settings));
  return json;
}

Json geometry_json(const std::optional<Geometry>& geometry) {
  if (!geometry) return nullptr;
  return {{"beam_centre_px", beam_centre(*geometry)},
          {"distance_mm", tidy(distance_mm(geometry->detector), 3)},
          {"panels", geometry->table ? geometry->table->panels.size() : 1}};
}

Json frame_counts(const SeriesInfo& series, const SeriesTotals& totals) {
  Json counts{{"expected", or_null(series.frames_expected)}};
  for (std::size_t i = 0; i < totals.frames.size(); ++i)
    counts[frame_status_names.at(i)] = totals.frames.at(i);
  counts["not_sent"] = totals.not_sent;
  return counts;
}

Json members_json(std::span<const MemberReport> members) {
  Json json = Json::array();
  for (const MemberReport& each : members)
    json.push_back({{"name", each.name},
                    {"cell", each.cell ? cell_json(*each.cell) : Json()},
                    {"cc", rounded(each.cc, 3)},
                    {"delta_cc_half", rounded(each.delta_cc_half, 4)},
                    {"cluster", each.cluster > 0 ? Json(each.cluster) : Json()},
                    {"left_out", each.is_left_out()},
                    {"reason", each.is_left_out() ? Json(each.reason) : Json()}});
  return json;
}

/// What the data still lack at the resolution where `enough_data` is judged; null if they lack nothing.
Json missing_json(const MergeReport& report) {
  const Coverage& coverage = report.coverage;
  const auto unmeasured =
      std::llround(static_cast<double>(coverage.possible) / report.share * (1 - coverage.completeness));
  if (coverage.enough) return nullptr;
  return {{"resolution", tidy(coverage.resolution, 2)},
          {"completeness", tidy(coverage.completeness, 4)},
          {"multiplicity", tidy(coverage.multiplicity, 2)},
          {"reflections", coverage.possible > 0 ? Json(unmeasured) : Json()}};
}

Json merging_json(const MergeReport& report) {
  Json json{
      {"laue_group_settled", report.laue_group_settled},
      {"agreement", {{"cc", rounded(report.agreement.cc, 3)}, {"reflections", report.agreement.reflections}}},
      {"twinning", nullptr},
      {"members", members_json(report.members)},
      {"missing", missing_json(report)}};
  if (const auto& twinning = report.pathologies.twinning)
    json["twinning"] = {{"mean_l", tidy(twinning->mean_l, 3)},
                        {"fraction", twinning->fraction},
                        {"suspected", twinning->suspected},
                        {"law", twinning->law.empty() ? Json() : Json(twinning->law)}};
  if (const auto& serial = report.serial) {
    json.update({{"crystals", serial->crystals},
                 {"crystals_rejected", serial->rejected},
                 {"reflections_overloaded", serial->overloaded},
                 {"ambiguities", serial->ambiguities}});
  } else {
    json.update({{"sweeps", report.sweeps},
                 {"sweeps_left_out", report.sweeps_left_out},
                 {"outliers", report.rejected},
                 {"share_sampled", tidy(report.share)},
                 {"error_model",
                  // variance = a^2 * counting variance + (b * I)^2, so ISa is 1 / b. These are not XDS's a
                  // and b.
                  {{"a", tidy(std::sqrt(report.errors.poisson), 3)},
                   {"b", tidy(std::sqrt(report.errors.systematic), 4)}}}});
  }
  return json;
}

/// The hit rate is a fraction of the frames, and the indexing rate is a fraction of the hits.
Json rates_json(const std::optional<Rates>& rates) {
  if (!rates) return nullptr;
  return {{"hit", tidy(rates->hit, 4)},
          {"indexing", rates->hit > 0 ? Json(tidy(rates->indexed / rates->hit, 4)) : Json()}};
}

Json rates_json(const SeriesTotals& totals) {
  const auto frames = static_cast<double>(totals.count(FrameStatus::ok));
  const Rates overall{static_cast<double>(totals.hits) / frames,
                      static_cast<double>(totals.indexed) / frames};
  return {{"overall", rates_json(frames > 0 ? std::optional(overall) : std::nullopt)},
          {"recent", rates_json(totals.recent)}};
}

Json fit_json(const std::optional<SpotFit>& fit) {
  return fit ? Json{{"spots_explained", fit->explained}, {"residual_radii", fit->residual}} : Json();
}

Json distribution_json(std::span<const Distribution> cell) {
  constexpr std::array names{"a", "b", "c", "alpha", "beta", "gamma"};
  Json json;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const Distribution& each = cell[i];
    json[names.at(i)] = {{"quartiles", {each.lower_quartile, each.median, each.upper_quartile}},
                         {"first_edge", tidy(each.first_edge)},
                         {"bin_width", each.bin_width},
                         {"counts", each.counts}};
  }
  return json;
}

Json forms_json(std::span<const CrystalForm> forms) {
  Json json = Json::array();
  for (const CrystalForm& form : forms)
    json.push_back(
        {{"bravais", name(form.bravais)}, {"cell", cell_json(form.cell)}, {"crystals", form.crystals}});
  return json;
}

}  // namespace

Json chosen_settings(const Settings& settings) {
  Json json = Json::object();
  if (settings.grid) {
    for (const Grid& grid : *settings.grid) json["grid"].push_back(grid_json(grid));
    if (settings.grid->size() == 1) json["grid"] = grid_json(settings.grid->front());
  }
  if (settings.cell_is_hint) json["cell_is_hint"] = *settings.cell_is_hint;
  if (settings.anomalous) json["anomalous"] = *settings.anomalous;
  for (const auto& [which, value] : settings.thresholds)
    json[threshold_keys.at(static_cast<std::size_t>(which)).name] = value;
  if (settings.wedges) json["wedges"] = *settings.wedges;
  if (settings.pixel_mm) json["pixel_size"] = tidy(*settings.pixel_mm);
  if (settings.layout && !settings.layout->file.empty()) json["geometry"] = settings.layout->file;
  if (settings.sensor_material) json["sensor_material"] = *settings.sensor_material;
  if (settings.sensor_thickness_mm) json["sensor_thickness"] = tidy(*settings.sensor_thickness_mm);
  for (const auto& [axis, along] : settings.goniometer.value_or(std::vector<NamedAxis>{}))
    json["goniometer"].push_back(fmt::format("{}:{:.6g},{:.6g},{:.6g}", axis, along.x, along.y, along.z));
  if (settings.two_theta_axis) json["two_theta_axis"] = *settings.two_theta_axis;
  if (settings.cell) json["cell"] = *settings.cell;
  if (settings.space_group) json["space_group"] = *settings.space_group;
  if (settings.polarisation) json["polarisation"] = tidy(*settings.polarisation);
  if (settings.group) json["group"] = *settings.group;
  if (settings.image_file) json["image_file"] = *settings.image_file;
  if (settings.folder) json["folder"] = *settings.folder;
  if (settings.tag) json["tag"] = *settings.tag;
  for (const ReferenceFile& file : settings.references.value_or(std::vector<ReferenceFile>{}))
    json["reference"].push_back(file.path);
  if (settings.d_min) json["d_min"] = *settings.d_min;
  if (settings.d_max) json["d_max"] = *settings.d_max;
  if (settings.keep_all) json["keep_all"] = *settings.keep_all;
  if (settings.cluster) json["cluster"] = *settings.cluster;
  if (const Split* split = settings.split.get())
    json["split"] = split->file.empty() ? Json(split->states.size()) : Json(split->file);
  if (settings.data_collection_id) json["data_collection_id"] = *settings.data_collection_id;
  if (settings.ranks_by_quality) json["rank_by"] = *settings.ranks_by_quality ? "quality" : "spots";
  if (settings.wants_strategy) json["strategy"] = *settings.wants_strategy;
  if (settings.metadata) json["metadata"] = Json::parse(*settings.metadata);
  return json;
}

std::string time_text(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

Json merge_fields(const Reduction& reduction) {
  const std::optional<MergeReport>& report = reduction.merge;
  Json json{{"space_group", report ? Json(report->space_group) : Json()},
            {"space_group_alternatives", report ? Json(report->alternatives) : Json()},
            {"statistics", report ? statistics_json(report->statistics) : Json()},
            {"merging", report ? merging_json(*report) : Json()},
            {"not_merged", reduction.why_not_merged.empty() ? Json() : Json(reduction.why_not_merged)}};
  json.update(finished_fields(reduction.finished.get()));
  json.update({{"states", nullptr}, {"wavelengths", nullptr}});
  for (std::size_t i = 0; report && i < report->parts.size(); ++i) {
    const MergedPart& part = report->parts[i];
    json[part.is_state ? "states" : "wavelengths"].push_back(
        part_fields(part, reduction.finished ? &reduction.finished->parts.at(i) : nullptr));
  }
  if (report)
    json.update({{"bravais", name(report->bravais)},
                 {"cell", cell_json(report->cell)},
                 {"resolution", tidy(report->resolution, 2)}});
  return json;
}

Json verdict_fields(const std::optional<Verdict>& verdict) {
  return {{"verdict", verdict ? Json(name(verdict->grade)) : Json()},
          {"verdict_reason", verdict ? Json(verdict->reason) : Json()},
          {"braggd_version", BRAGGD_VERSION}};
}

Json start_fields(const SeriesInfo& series, const std::optional<std::string>& folder) {
  return {{"mode", name(series.mode)},
          {"frames_expected", or_null(series.frames_expected)},
          {"first_frame", series.first_frame},
          {"continues", or_null(series.continues)},
          {"detector_series_id", or_null(series.detector_series_id)},
          {"acquisition_id", or_null(series.acquisition_id)},
          {"start_time", time_text(series.start_time)},
          {"folder", or_null(folder)},
          {"settings", settings_json(series)},
          {"metadata", Json::parse(series.settings.metadata.value_or("null"))}};
}

Json lattice_fields(const Lattice& lattice) {
  Json json{{"bravais", name(lattice.bravais)},
            {"cell", cell_json(lattice.cell)},
            {"reduced_cell", cell_json(lattice.reduced_cell)},
            {"a_matrix", lattice.a_matrix},
            {"indexed_spots", lattice.indexed_spots},
            {"rmsd_px", tidy(lattice.rmsd_px, 3)}};
  if (lattice.cell_sigmas) json["cell_sigmas"] = cell_json(*lattice.cell_sigmas, 5);
  return json;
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
  json["shed"] =
      std::vector(shed_stage_names.begin(), shed_stage_names.begin() + static_cast<int>(frame.shed));
  return json;
}

Json advice_fields(const Advice& advice) {
  Json json{{"code", advice.code}, {"text", advice.text}};
  for (const auto& [key, words] : advice.words) json[key] = words;
  for (const auto& [key, flag] : advice.flags) json[key] = flag;
  if (advice.cell) json["cell"] = cell_json(*advice.cell);
  if (!advice.operators.empty()) json["operators"] = advice.operators;
  if (advice.space_group)
    json.update({{"space_group", *advice.space_group}, {"space_group_alternatives", advice.alternatives}});
  if (advice.crystals)
    std::ranges::transform(*advice.crystals, std::back_inserter(json["crystals"] = Json::array()),
                           crystal_json);
  for (const auto& [figure, value] : advice.figures)
    json[figure] = value == std::round(value) ? Json(std::llround(value)) : Json(tidy(value, 4));
  return json;
}

void add_advice(Json& summary, const Json& advice) {
  summary[Advice{advice["code"]}.is_decision() ? "decisions" : "warnings"].push_back(advice);
  for (Json crystal : field(advice, "crystals")) {
    crystal["grid_index"] = advice["grid_index"];
    summary["crystals"].push_back(std::move(crystal));
  }
}

Json summary_fields(const SeriesInfo& series, const SeriesTotals& totals, std::span<const Advice> advice) {
  Json lattices = Json::array();
  for (const Lattice& lattice : totals.lattices) lattices.push_back(lattice_fields(lattice));
  const Reduction reduction = totals.reduction.value_or(Reduction{});
  Json json{{"complete", totals.end_reason.has_value()},
            {"end_reason", name_or_null(totals.end_reason)},
            {"frames", frame_counts(series, totals)},
            {"frames_dropped", totals.dropped},
            {"frames_shed", totals.shed},
            {"geometry", geometry_json(totals.geometry)},
            {"hits", totals.hits},
            {"indexed", totals.indexed},
            {"rates", rates_json(totals)},
            {"fit", fit_json(totals.fit)},
            {"bravais", name_or_null(totals.bravais)},
            {"cell", totals.cell ? cell_json(*totals.cell) : Json()},
            {"lattices", std::move(lattices)},
            {"cell_distribution", distribution_json(totals.cell_distribution)},
            {"crystal_forms", forms_json(reduction.forms)},
            {"resolution", rounded(totals.resolution, 2)},
            {"integration", totals.reduction ? Json{{"frames", reduction.frames_integrated},
                                                    {"frames_left_out", reduction.frames_left_out},
                                                    {"frames_redone", reduction.frames_redone}}
                                             : Json()}};
  json.update(verdict_fields(totals.verdict));
  json.update(merge_fields(reduction));
  if (reduction.merge) json["merging"]["frames"] = reduction.frames_merged;
  json.update({{"warnings", Json::array()},
               {"decisions", Json::array()},
               {"crystals", series.mode == Mode::grid ? Json::array() : Json()}});
  for (const Advice& each : advice) add_advice(json, advice_fields(each));
  return json;
}

}  // namespace braggd
