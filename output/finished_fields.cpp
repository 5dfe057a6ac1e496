#include "output/finished_fields.hpp"

#include "output/file_names.hpp"
#include "output/statistics_json.hpp"

namespace braggd {
namespace {

Json table_shell_json(const TableShell& shell) {
  Json json = shell_json(shell);
  json.update({{"anomalous_completeness", tidy(shell.anomalous_completeness, 4)},
               {"anomalous_multiplicity", rounded(shell.anomalous_multiplicity, 2)},
               {"anomalous_signal", rounded(shell.anomalous_signal, 3)}});
  return json;
}

Json frame_range_json(const FrameRange& range) {
  return {{"dataset", range.dataset},
          {"first_frame", range.first_frame},
          {"last_frame", range.last_frame},
          {"first_batch", range.first_frame + range.batch_offset},
          {"last_batch", range.last_frame + range.batch_offset},
          {"reason", name(range.fault)},
          {"delta_cc_half", rounded(range.delta_cc_half, 4)}};
}

Json table_one_json(const FinishedData& data) {
  const TableOne& table = data.table;
  Json json{{"overall", table_shell_json(table.overall)},
            {"inner", table_shell_json(table.shells.front())},
            {"outer", table_shell_json(table.shells.back())},
            {"wilson_b", rounded(table.wilson_b, 2)},
            {"anomalous_resolution", rounded(table.anomalous_resolution, 2)},
            {"limited_by", name(table.limited_by)},
            {"frames_left_out", Json::array()}};
  for (const std::optional<double>& limit : table.resolution_by_axis)
    json["resolution_by_axis"].push_back(rounded(limit, 2));
  for (const FrameRange& range : data.left_out) json["frames_left_out"].push_back(frame_range_json(range));
  for (const TableShell& shell : table.shells) json["shells"].push_back(table_shell_json(shell));
  return json;
}

Json peaks_json(std::span<const MapPeak> peaks) {
  Json json = Json::array();
  for (const auto& [height, at, atom, distance] : peaks)
    json.push_back({{"height_sigma", tidy(height, 2)},
                    {"position", {tidy(at.x, 3), tidy(at.y, 3), tidy(at.z, 3)}},
                    {"nearest_atom", atom},
                    {"distance", tidy(distance, 2)}});
  return json;
}

Json first_map_json(const FirstMap& map) {
  return {{"note", first_look_note},
          {"r_work", tidy(map.r_work, 4)},
          {"r_free", rounded(map.r_free, 4)},
          {"rms_shift", tidy(map.rms_shift, 3)},
          {"k_solvent", tidy(map.k_solvent, 3)},
          {"b_solvent", tidy(map.b_solvent, 1)},
          {"difference_peaks", peaks_json(map.difference.peaks)},
          {"anomalous_peaks", peaks_json(map.anomalous.peaks)}};
}

Json reference_use_json(const ReferenceUse& use) {
  Json gave = Json::array();
  if (use.gave_symmetry) gave.push_back("symmetry");
  if (use.gave_indexing) gave.push_back("indexing");
  if (use.gave_flags) gave.push_back("free_flags");
  if (use.gave_model) gave.push_back("model");
  return {{"file", use.file},
          {"cc", rounded(use.cc, 3)},
          {"gave", gave},
          {"not_used", use.why_not_used.empty() ? Json() : Json(use.why_not_used)}};
}

}  // namespace

Json finished_fields(const FinishedData* data) {
  Json json{{"table_one", nullptr}, {"references", nullptr}, {"model", nullptr}};
  if (data == nullptr) return json;
  json["table_one"] = table_one_json(*data);
  json["references"] = Json::array();
  for (const ReferenceUse& use : data->references) json["references"].push_back(reference_use_json(use));
  if (data->map) json["model"] = first_map_json(*data->map);
  return json;
}

Json part_fields(const MergedPart& part, const FinishedPart* finished) {
  using file_names::part_name;
  const MergedData* const data = part.data.get();
  Json json{{"name", part.name},
            {"wavelength", data != nullptr ? Json(tidy(data->wavelength)) : Json()},
            {"resolution", data != nullptr ? Json(tidy(data->report.resolution, 2)) : Json()},
            {"statistics", data != nullptr ? statistics_json(data->report.statistics) : Json()},
            {"table_one", nullptr},
            {"files", Json::array()}};
  if (part.is_state)
    json.update({{"crystals", data != nullptr ? data->report.serial->crystals : 0},
                 {"difference_peaks", nullptr},
                 {"difference_holes", nullptr}});
  if (finished == nullptr || !finished->data) return json;
  json["table_one"] = table_one_json(*finished->data);
  json["files"] = Json::array({part_name("merged", part.name), part_name("final", part.name)});
  if (!finished->difference) return json;
  json["files"].push_back(part_name("difference", part.name));
  json.update({{"difference_peaks", peaks_json(finished->difference->peaks)},
               {"difference_holes", peaks_json(finished->difference->holes)}});
  return json;
}

}  // namespace braggd
