// A detector's messages, independent of the protocol. File readers and the simulator produce the same
// messages.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/frame.hpp"
#include "model/experiment/settings.hpp"
#include "support/interface.hpp"

namespace braggd {

struct Sensor {
  float pixel_fast_mm{}, pixel_slow_mm{};  // 0: not stated
  float thickness_mm{};
  std::string material;
};

/// Settings that came in the start message's user data, or over HTTP.
struct UserSettings {
  Settings settings;
  std::vector<std::string> left_out;  // one message for each rejected setting, saying why
};

/// The description of a series, which is one acquisition: the frames between a start and an end message.
struct SeriesHeader {
  std::optional<std::int64_t> detector_series_id;
  std::optional<std::string> acquisition_id;  // from an Odin stream
  std::optional<std::int64_t> frames_expected;
  std::optional<ImageSize> size;
  Sensor sensor;
  std::optional<std::uint32_t> saturation;  // the largest valid count
  std::shared_ptr<const Bitmap> mask;       // null if there is none
  /// Pixels that the mask marks without rejecting them, as at chip edges. They are not known to work.
  std::shared_ptr<const Bitmap> annotated;
  double start_angle_rad{};
  std::optional<Mat3> mount;  // as in Goniometer, if the header places axes besides the one that turns
  /// A stream's goniometer has names and starting angles, but no directions.
  std::map<std::string, double> axis_angles_rad;
  std::string scan_axis;
  double two_theta_rad{};  // the arm's angle, unless the stated pose already includes it
  bool has_float_pixels{};
  std::int64_t first_frame{};             // earlier frames are not wanted
  std::optional<float> camera_length_mm;  // for a layout that leaves it to the data file
  Settings stated;                        // the header's values, until the pipeline overlays the options
  Settings user;                          // from the user data; these override the options
  std::vector<std::string> bad_settings;  // one message for each rejected user setting, saying why
  /// How the header contradicts itself; empty if it does not.
  std::string wavelength_doubt, beam_centre_doubt;
  std::string why_no_pose;  // why the detector's position is unknown, as with a two-theta arm; or empty
  std::optional<std::size_t> digest;  // a hash of the start message, so that a repeat can be recognised
  bool start_missed{};                // no start message arrived, so this header holds only the options

  /// A setting that replaces a value of the header also ends the doubt about that value.
  void forget_doubts(const Settings& overrides) {
    if (overrides.wavelength) wavelength_doubt.clear();
    if (overrides.beam_centre || overrides.detector_pose || overrides.layout) beam_centre_doubt.clear();
    if (overrides.two_theta_axis && two_theta_rad != 0) why_no_pose.clear();
    if (!overrides.detector_pose && !overrides.layout) return;
    why_no_pose.clear();
    two_theta_rad = 0;
  }

  /// Adds user settings, which override any earlier ones.
  void take(const UserSettings& more) {
    forget_doubts(more.settings);
    user = overlay(user, more.settings);
    bad_settings.insert(bad_settings.end(), more.left_out.begin(), more.left_out.end());
  }
};

struct SeriesEnd {
  bool is_last_message{};  // true for files; on a network, the end can overtake the last images
  bool is_cut_short{};     // more frames were awaited, although the header may not say how many
};

struct DetectorMessage {
  std::string series_key;  // distinguishes one detector's series from each other
  std::variant<SeriesHeader, Frame, SeriesEnd> content;
};

using MessageSink = std::function<void(DetectorMessage)>;

/// A series whose frames can be read in any order: files, or a simulation.
class StoredSeries : public Interface {
 public:
  /// The header's `frames_expected` and `size` are always set.
  [[nodiscard]] virtual const SeriesHeader& header() const = 0;

  /// The number of frames written. It is less than expected if the collection was aborted.
  [[nodiscard]] virtual std::int64_t frames_recorded() const { return *header().frames_expected; }
  /// False for a frame that is absent between others.
  [[nodiscard]] virtual bool has_frame(std::int64_t /*number*/) const { return true; }

  /// Where other programs find the frames, in frame order. Empty if they are in no file.
  [[nodiscard]] virtual std::vector<ImageFile> image_files() const { return {}; }
  /// Safe to call from several threads. Throws InputError, which fails that frame alone.
  [[nodiscard]] virtual Frame frame(std::int64_t number) const = 0;
  /// The same, but the frame's bytes may be left `unread`.
  [[nodiscard]] virtual Frame locate(std::int64_t number) const { return frame(number); }
};

}  // namespace braggd
