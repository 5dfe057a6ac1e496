// What a detector says, whatever the protocol. Files and the simulator speak the same way.
#pragma once

#include <functional>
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

/// From the user data, or over HTTP.
struct UserSettings {
  Settings settings;
  std::vector<std::string> left_out;  // why each that could not be used was
};

struct SeriesHeader {
  std::optional<std::int64_t> detector_series_id;
  std::optional<std::string> acquisition_id;  // Odin's
  std::optional<std::int64_t> frames_expected;
  std::optional<ImageSize> size;
  Sensor sensor;
  std::optional<std::uint32_t> saturation;  // the largest valid count
  std::shared_ptr<const Bitmap> mask;       // null if there is none
  std::shared_ptr<const Bitmap>
      annotated;  // pixels that are not masked, but that the mask does not vouch for
  double start_angle_rad{};
  Settings stated;                        // by the header, until the pipeline lays the options over them
  Settings user;                          // from the user data; these win over options
  std::vector<std::string> bad_settings;  // what was left out of `user`, and why
  std::string wavelength_doubt, beam_centre_doubt;  // a sentence, if the header contradicts itself there
  std::string unplaced;  // why the header does not say where the detector is, as with a two-theta arm
  std::optional<std::size_t> digest;  // of the start message, so that a repeat of it can be recognised
  bool start_missed{};                // no start was heard, so this header holds only the options

  /// A setting that replaces a value of the header also ends the doubt about that value.
  void forget_doubts(const Settings& overrides) {
    if (overrides.wavelength) wavelength_doubt.clear();
    if (overrides.beam_centre || overrides.detector_pose) beam_centre_doubt.clear();
    if (overrides.detector_pose) unplaced.clear();
  }

  /// They win over those that it has.
  void take(const UserSettings& more) {
    forget_doubts(more.settings);
    user = overlay(user, more.settings);
    bad_settings.insert(bad_settings.end(), more.left_out.begin(), more.left_out.end());
  }
};

struct SeriesEnd {
  bool is_last_message{};  // as from files. On a network, an end can overtake the last images
};

struct DetectorMessage {
  std::string series_key;  // tells the series of one detector apart
  std::variant<SeriesHeader, Frame, SeriesEnd> content;
};

using MessageSink = std::function<void(DetectorMessage)>;

/// A series whose frames can be had in any order: files, or a simulation.
class StoredSeries : public Interface {
 public:
  /// Its `frames_expected` and `size` are always set.
  [[nodiscard]] virtual const SeriesHeader& header() const = 0;

  /// The frames from this one on were never written, as when a collection is aborted.
  [[nodiscard]] virtual std::int64_t frames_recorded() const { return *header().frames_expected; }
  /// False for a frame that is absent between others.
  [[nodiscard]] virtual bool has_frame(std::int64_t /*number*/) const { return true; }

  /// Safe to call from several threads. Throws InputError, which fails that frame alone.
  [[nodiscard]] virtual Frame frame(std::int64_t number) const = 0;
};

}  // namespace braggd
