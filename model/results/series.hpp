// What the pipeline reports about a series, and the observer interface that receives those reports.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include <algorithm>
#include "model/experiment/settings.hpp"
#include "model/results/frame_result.hpp"
#include "model/results/merged.hpp"
#include "model/results/shoebox.hpp"
#include "model/results/snapshot.hpp"
#include "model/results/still.hpp"
#include "support/interface.hpp"

namespace braggd {

struct SeriesInfo {
  std::string id;  // unique across restarts
  Mode mode{};
  std::optional<std::int64_t> frames_expected;
  std::int64_t first_frame{};
  std::optional<std::int64_t> detector_series_id;
  std::optional<std::string> acquisition_id;
  std::chrono::system_clock::time_point start_time;
  Settings settings;  // those in force
  std::optional<Geometry> geometry;
  bool revised{};          // the series was announced before, and has restarted with other settings
  bool mode_is_guessed{};  // the start message was missed, and no option gives the mode
  /// The id of an earlier series that this one continues after a pause.
  std::optional<std::string> continues;
  RadialShells radial_shells;
};

inline constexpr std::array warning_codes{"no_geometry",
                                          "bad_settings",
                                          "no_diffraction",
                                          "frames_lost",
                                          "files_failed",
                                          "ice_rings",
                                          "second_lattice",
                                          "overloads",
                                          "hot_pixels",
                                          "beam_centre_off",
                                          "distance_off",
                                          "axis_reversed",
                                          "radiation_damage",
                                          "twinning",
                                          "indexing_ambiguity",
                                          "second_crystal_form",
                                          "work_shed",
                                          "no_frame_cache",
                                          "not_indexed",
                                          "no_signal",
                                          "cell_mismatch",
                                          "implausible_header",
                                          "start_missed",
                                          "sweep_left_out",
                                          "analysis_failed",
                                          "pseudo_translation",
                                          "pseudo_symmetry",
                                          "anisotropy",
                                          "shadow",
                                          "harmonic",
                                          "split_crystal",
                                          "frames_left_out",
                                          "reference_mismatch",
                                          "several_clusters",
                                          "several_wavelengths"};
inline constexpr std::array decision_codes{"centre_here", "no_crystal",      "inconclusive",
                                           "enough_data", "stop_for_damage", "lower_transmission",
                                           "strategy"};

/// A warning or a decision for the beamline.
struct Advice {
  std::string code;
  std::string text;
  std::map<std::string, double> figures;
  std::vector<std::string> operators;
  std::optional<std::string> space_group;
  std::vector<std::string> alternatives;             // other space groups that the data allow
  std::optional<std::vector<GridCrystal>> crystals;  // best first
  std::optional<Clock::time_point> last_arrival;     // of the frames that a grid's decision is about
  std::optional<Cell> cell;
  std::map<std::string, std::string> words;  // the advice's text fields; `figures` holds its numeric fields
  std::map<std::string, bool> flags;

  [[nodiscard]] bool is_decision() const {
    return std::ranges::find(decision_codes, code) != decision_codes.end();
  }
};

enum class EndReason { finished, stopped, timeout, shutdown };

constexpr std::string_view name(EndReason reason) {
  constexpr std::array names{"finished", "stopped", "timeout", "shutdown"};
  return names.at(static_cast<std::size_t>(reason));
}

struct FinishedData;

/// The progress of a series' integration and merging.
struct Reduction {
  std::int64_t frames_integrated{};
  std::int64_t frames_left_out{};  // analysed, but with no lattice near them, or pushed out of the cache
  std::int64_t frames_redone{};    // stills that were analysed again, once the cell and geometry were known
  std::vector<CrystalForm> forms;  // of stills: the sets of crystals whose cells agree
  std::optional<MergeReport> merge;
  /// A rotation's scales, from its first frame on. A frame that was not scaled has a scale of 0.
  std::shared_ptr<const std::vector<FrameScale>> scales;
  std::int64_t frames_merged{};                  // the frames that had been integrated when `merge` began
  std::string why_not_merged;                    // empty unless merging has been found impossible
  bool only_noise{};                             // merging failed because the intensities are too weak
  std::shared_ptr<const FinishedData> finished;  // null until the final merge has succeeded
};

/// The hit rate and the indexing rate, as fractions of the analysed frames.
struct Rates {
  double hit{}, indexed{};
};

/// The quartiles and histogram of one cell parameter over many crystals.
struct Distribution {
  double lower_quartile{}, median{}, upper_quartile{};
  double first_edge{}, bin_width{};
  std::vector<std::int64_t> counts;
};

enum class Grade { good, doubtful, unusable };

inline constexpr std::array grade_names{"good", "doubtful", "unusable"};

constexpr std::string_view name(Grade grade) { return grade_names.at(static_cast<std::size_t>(grade)); }

constexpr const char* files_failed_reason =
    "The result files could not be written; free the disk, and process the files again.";

struct Verdict {
  Grade grade{};
  std::string reason;  // one sentence, which says what to do
};

/// How well the lattices fit the spots: medians over the indexed frames.
struct SpotFit {
  double explained{};  // the fraction of a frame's non-ice spots that its lattices index
  double residual{};   // the strongest lattice's r.m.s.d., over the r.m.s. radius of the frame's spots
};

struct SeriesTotals {
  std::array<std::int64_t, frame_status_names.size()> frames{};  // by status
  std::int64_t not_sent{};  // frames expected after the last one received; 0 until the series ends
  std::int64_t dropped{};   // repeated, too late, or far out of sequence
  std::int64_t shed{};      // analysed, but with stages left out
  std::int64_t hits{};
  std::int64_t indexed{};
  std::optional<Rates> recent;                  // over the latest thousand frames or so
  std::vector<Distribution> cell_distribution;  // of the frames' commonest lattice
  std::optional<Bravais> bravais;    // a rotation's strongest lattice, or else the frames' commonest
  std::optional<Cell> cell;          // that lattice's cell; the median, if it is from single frames
  std::optional<double> resolution;  // angstrom: the median over the hits
  std::optional<Geometry> geometry;  // refined
  std::vector<Lattice> lattices;     // a rotation's, from many frames together
  std::optional<SpotFit> fit;
  std::optional<Reduction> reduction;
  std::optional<Verdict> verdict;  // empty until there is evidence for one
  std::optional<EndReason> end_reason;

  [[nodiscard]] std::int64_t count(FrameStatus status) const {
    return frames.at(static_cast<std::size_t>(status));
  }
};

struct SeriesStarted {};

using SweepReflections = std::shared_ptr<const std::vector<SweepReflection>>;

/// A series' own sweeps or stills, and their merge if there is one. The series is that merge's last dataset.
struct SeriesReduced {
  std::shared_ptr<const MergedData> merged;
  std::vector<Sweep> sweeps;
  int dataset{};  // the series' position among those that were merged together
  std::optional<PlacedStills> stills;
  std::shared_ptr<const FinishedData> finished;  // made from `merged`
  bool is_groups_result{};  // the merge is to become the current one of the series' group
};

/// One report about a series. Frames are reported as they finish, and so not in order. The last event of a
/// series is a SeriesTotals with an `end_reason`.
struct SeriesEvent {
  std::shared_ptr<const SeriesInfo> series;
  std::variant<SeriesStarted, std::shared_ptr<const FrameResult>, Advice, SweepReflections, SeriesReduced,
               SeriesTotals>
      content;
};

/// A frame and its analysis, for display.
struct Preview {
  std::shared_ptr<const SeriesInfo> series;
  Frame frame;
  std::shared_ptr<const FrameResult> result;
  std::shared_ptr<const Snapshot> snapshot;
};

/// Receives the reports about each series. Calls come from one thread at a time, and do not delay analysis.
class SeriesObserver : public Interface {
 public:
  virtual void on_start(const SeriesInfo& /*series*/) {}
  virtual void on_frame(const SeriesInfo& /*series*/, const FrameResult& /*frame*/) {}
  virtual void on_advice(const SeriesInfo& /*series*/, const Advice& /*advice*/) {}
  virtual void on_reflections(const SeriesInfo& /*series*/, const SweepReflections& /*reflections*/) {}
  virtual void on_reduced(const SeriesInfo& /*series*/, const SeriesReduced& /*reduced*/) {}
  virtual void on_progress(const SeriesInfo& /*series*/, const SeriesTotals& /*totals*/) {}
  virtual void on_end(const SeriesInfo& /*series*/, const SeriesTotals& /*totals*/) {}

  /// Returns once all the work that earlier calls started is done.
  virtual void flush() {}
};

}  // namespace braggd
