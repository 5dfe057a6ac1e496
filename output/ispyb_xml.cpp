#include "output/ispyb_xml.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "model/results/finished.hpp"
#include "output/file_names.hpp"
#include "output/markup.hpp"

namespace braggd {
namespace {

std::string xml_text(const std::string& tag, const std::string& text) {
  return in_tag(tag, escaped(text)) + '\n';
}

/// Empty if the value is.
std::string xml_number(const std::string& tag, const std::optional<double>& value, int decimals,
                       double factor = 1) {
  return value ? in_tag(tag, fmt::format("{:.{}f}", *value * factor, decimals)) + '\n' : "";
}

std::string xml_group(const std::string& tag, const std::string& members) {
  std::string indented = boost::replace_all_copy('\n' + members, "\n", "\n  ");
  indented.resize(indented.size() - 2);
  return in_tag(tag, indented) + '\n';
}

std::string xml_cell(const std::string& prefix, const Cell& cell) {
  std::string text;
  for (std::size_t i = 0; const char* name : {"a", "b", "c", "alpha", "beta", "gamma"})
    text += xml_number(prefix + name, cell.at(i++), 3);
  return text;
}

/// ISPyB has completeness in per cent, and R factors and correlations as fractions.
std::string xml_statistics(const char* type, const TableShell& shell) {
  constexpr double per_cent = 100;
  return xml_group(
      "AutoProcScalingStatistics",
      xml_text("scalingStatisticsType", type) + xml_number("resolutionLimitLow", shell.d_max, 2) +
          xml_number("resolutionLimitHigh", shell.d_min, 2) + xml_number("rMerge", shell.r_merge, 4) +
          xml_number("rMeasAllIPlusIMinus", shell.r_meas, 4) +
          xml_number("rPimAllIPlusIMinus", shell.r_pim, 4) +
          xml_text("nTotalObservations", std::to_string(shell.observations)) +
          xml_text("nTotalUniqueObservations", std::to_string(shell.unique)) +
          xml_number("meanIOverSigI", shell.i_over_sigma, 2) +
          xml_number("completeness", shell.completeness, 2, per_cent) +
          xml_number("multiplicity", shell.multiplicity, 2) + xml_number("ccHalf", shell.cc_half, 4) +
          xml_number("anomalousCompleteness", shell.anomalous_completeness, 2, per_cent) +
          xml_number("anomalousMultiplicity", shell.anomalous_multiplicity, 2) +
          xml_number("ccAnomalous", shell.cc_anomalous, 4) +
          xml_number("DanoOverSigDano", shell.anomalous_signal, 3));
}

/// The series' own frames. ISPyB counts images from 1, and has the beam centre in millimetres.
std::string xml_integration(const Json& summary, const SeriesReduced& reduced, const Provenance& provenance) {
  std::string members = xml_cell("cell_", reduced.finished->cell);
  if (const Json& id = field(provenance.settings, "data_collection_id"); id.is_number())
    members = xml_text("dataCollectionId", id.dump()) + members;
  const Geometry* geometry = reduced.stills ? &reduced.stills->run.geometry : nullptr;
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = 0;
  for (const ScaledSweep& scaled : reduced.merged->sweeps) {
    if (scaled.dataset != reduced.dataset) continue;
    geometry = &scaled.sweep.geometry;
    first = std::min(first, scaled.sweep.first_frame);
    end = std::max(end, scaled.sweep.first_frame + scaled.sweep.frames);
  }
  if (first < end)
    members += xml_text("startImageNumber", std::to_string(first + 1)) +
               xml_text("endImageNumber", std::to_string(end));
  if (geometry != nullptr && geometry->detector.pixel_fast_mm > 0) {
    const Detector& detector = geometry->detector;
    members += xml_number("refinedDetectorDistance", distance_mm(detector), 3) +
               xml_number("refinedXBeam", beam_centre(*geometry).x, 3, detector.pixel_fast_mm) +
               xml_number("refinedYBeam", beam_centre(*geometry).y, 3, detector.pixel_slow_mm);
  }
  std::string image;
  if (!provenance.files.empty() && summary.contains("series")) {
    const std::filesystem::path path = provenance.files.front();
    image = xml_group("Image",
                      xml_text("fileName", path.filename()) + xml_text("fileLocation", path.parent_path()));
  }
  return xml_group("AutoProcIntegrationContainer", image + xml_group("AutoProcIntegration", members));
}

std::string xml_program(const Json& summary, const Provenance& provenance,
                        const std::filesystem::path& folder) {
  using namespace file_names;
  constexpr std::size_t longest_text = 255;  // characters: the width of ISPyB's columns
  const auto fitting = [&](std::string text) { return text.erase(std::min(text.size(), longest_text)); };
  const std::string verdict = field(summary, "verdict").is_string() ? summary["verdict"] : "";
  const std::string reason = field(summary, "verdict_reason").is_string() ? summary["verdict_reason"] : "";
  const Json& metadata = field(provenance.settings, "metadata");
  std::string members = xml_group(
      "AutoProcProgram", xml_text("processingCommandLine", fitting("braggd " + provenance.source())) +
                             xml_text("processingPrograms", "braggd " BRAGGD_VERSION) +
                             xml_text("processingStatus", verdict == "unusable" ? "0" : "1") +
                             xml_text("processingMessage", fitting(verdict + ": " + reason)) +
                             xml_text("processingEnvironment", fitting(to_text(provenance.settings))) +
                             (metadata.is_null() ? "" : xml_text("metadata", to_text(metadata))));
  for (const std::string name : {final_mtz_name, report_name, final_cif_name, merged_name, unmerged_name,
                                 maps_name, fitted_name, "crystals.stream"}) {
    if (!std::filesystem::exists(folder / name)) continue;
    members +=
        xml_group("AutoProcProgramAttachment", xml_text("fileType", name == report_name ? "Log" : "Result") +
                                                   xml_text("fileName", name) + xml_text("filePath", folder));
  }
  return xml_group("AutoProcProgramContainer", members);
}

}  // namespace

std::string ispyb_xml(const Json& summary, const SeriesReduced& reduced, const Provenance& provenance,
                      const std::filesystem::path& folder) {
  const FinishedData& data = *reduced.finished;
  const std::string now = fmt::format("{:%F %T}", fmt::localtime(std::time(nullptr)));
  const std::string scaling = xml_group("AutoProcScaling", xml_text("recordTimeStamp", now)) +
                              xml_statistics("overall", data.table.overall) +
                              xml_statistics("innerShell", data.table.shells.front()) +
                              xml_statistics("outerShell", data.table.shells.back()) +
                              xml_integration(summary, reduced, provenance);
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" +
         xml_group("AutoProcContainer", xml_group("AutoProc", xml_text("spaceGroup", data.space_group) +
                                                                  xml_cell("refinedCell_", data.cell)) +
                                            xml_group("AutoProcScalingContainer", scaling) +
                                            xml_program(summary, provenance, folder));
}

}  // namespace braggd
