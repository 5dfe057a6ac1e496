// The options that several commands share.
#pragma once

#include <fmt/format.h>
#include <regex>

#include "daemon/cli/command.hpp"
#include "ingest/files/geometry_file.hpp"
#include "ingest/files/mask_file.hpp"
#include "ingest/files/reference_file.hpp"
#include "ingest/files/split_file.hpp"
#include "ingest/settings_reader.hpp"

namespace braggd {

/// Replaces a validator's message, since CLI11's own would print every digit of the largest double.
inline CLI::Validator reworded(const CLI::Validator& validator, const char* expected) {
  return {[=](const std::string& text) {
            return validator(text).empty() ? "" : fmt::format("expected {}, not '{}'", expected, text);
          },
          validator.get_description()};
}
inline CLI::Validator above_zero() { return reworded(CLI::PositiveNumber, "a number above 0"); }
inline CLI::Validator not_negative() { return reworded(CLI::NonNegativeNumber, "0 or more"); }

/// Adds options to one command.
struct OptionGroups {
  // These upper limits only catch typing errors.
  static constexpr int most_threads = 1024, most_batch_frames = 64;
  static constexpr int most_megabytes = 1 << 24;  // 16 TiB

  CLI::App* app;
  Options& options;
  std::string& config_file;

  template <class T>
  CLI::Option* option(const char* name, T& value, const char* help) {
    return app->add_option(name, value, help)->capture_default_str();
  }

  /// An option that the user data can also set, under the same name with underscores.
  void setting(const std::string& key, const std::string& form, const char* help,
               const char* group = "Overrides of the header") {
    const auto apply = [&settings = options.settings, key](const std::string& text) {
      apply_setting(settings, key, text);
    };
    app->add_option_function<std::string>("--" + CLI::detail::find_and_replace(key, "_", "-"), apply, help)
        ->type_name(form)
        ->multi_option_policy(CLI::MultiOptionPolicy::Join)
        ->delimiter(',')
        ->group(group);
  }

  /// A flag for a setting that is true or false.
  void switch_setting(const char* name, std::optional<bool> Settings::*member, const char* help,
                      const char* group) {
    const auto apply = [&settings = options.settings, member](std::int64_t count) {
      settings.*member = count > 0;
    };
    app->add_flag_function(name, apply, help)->group(group);
  }

  void add_strict() { app->add_flag("--strict", options.strict, "Exit with 3 if the verdict is unusable"); }

  void add_threads() {
    option("--threads", options.compute.threads, "CPU threads")
        ->default_str("all")
        ->check(CLI::Range(1, most_threads));
  }

  void add_devices() {
    option("--device", options.compute.devices, "auto, or one worker for each of a list such as 0,1 or cpu")
        ->delimiter(',')
        ->allow_extra_args(/*value=*/false);
    add_threads();
  }

  void add_workers() {
    add_devices();
    app->add_option("--batch", options.compute.batch, "The most frames that a lane takes at once")
        ->check(CLI::Range(1, most_batch_frames));
    add_megabytes("--queue-mb", options.queue_mb, "Room for frames that wait, compressed");
  }

  void add_megabytes(const char* name, std::int64_t& value, const char* help) {
    option(name, value, help)->check(CLI::Range(1, most_megabytes));
  }

  void add_config() {
    app->add_option("--config", config_file, "TOML with the same names as the options, which win over it");
  }

  void add_streams() {
    app->add_option("--source", options.sources, "A detector stream to connect to; repeatable for serve");
    app->add_flag("--subscribe", options.subscribe, "Connect with SUB instead of PULL");
    app->add_option("--forward", options.forward,
                    "Bind a PUSH socket, and pass every message on to the facility's writer");
    add_megabytes("--max-message-mb", options.max_message_mb, "A larger message is refused");
  }

  void add_mask() {
    const auto apply = [&settings = options.settings](const std::string& file) {
      settings.mask = std::make_shared<const Bitmap>(read_mask_file(file));
    };
    app->add_option_function<std::string>(
           "--mask", apply, "An HDF5 or CBF image; a pixel with any of its low 16 bits set is left out")
        ->type_name("FILE")
        ->group("Overrides of the header");
  }

  void add_geometry() {
    const auto apply = [&settings = options.settings](const std::string& file) {
      settings.layout = std::make_shared<const DetectorLayout>(read_geometry_file(file));
    };
    app->add_option_function<std::string>("--geometry", apply,
                                          "A CrystFEL .geom, a DIALS .expt or an earlier results.h5")
        ->type_name("FILE")
        ->excludes("--detector-pose")
        ->group("Overrides of the header");
    setting("sensor_material", "Si|CdTe|GaAs", "For parallax and efficiency");
    setting("sensor_thickness", "MM", "Likewise");
  }

  void add_crystal() {
    setting("cell", "A,B,C,ALPHA,BETA,GAMMA", "Look for this cell only", "Known crystal");
    setting("space_group", "NAME", "It is obeyed, and gives the cell's centring", "Known crystal");
  }

  void add_finishing() {
    constexpr const char* group = "The finished data";
    const auto read = [&settings = options.settings](const std::vector<std::string>& paths) {
      settings.references.emplace();
      for (const std::string& path : paths)
        settings.references->push_back(
            {std::filesystem::absolute(path), std::make_shared<const Reference>(read_reference(path))});
    };
    app->add_option_function<std::vector<std::string>>(
           "--reference", read, "A model, merged data or free flags, in PDB, mmCIF or MTZ format; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(/*value=*/false)
        ->group(group);
    setting("d_min", "A", "The high-resolution limit, in place of the estimate", group);
    setting("d_max", "A", "The low-resolution limit", group);
    switch_setting("--keep-all", &Settings::keep_all,
                   "Leave no frames or members out, even if they lower CC1/2", group);
    setting("cluster", "N", "The cluster of isomorphous members to merge, in place of the largest", group);
    const auto split = [&settings = options.settings](const std::string& text) {
      apply_setting(settings, "split", text);
      if (settings.split_file)
        settings.split =
            std::make_shared<const Split>(read_split_file(*std::exchange(settings.split_file, std::nullopt)));
    };
    app->add_option_function<std::string>(
           "--split", split, "Stills take this many states in turn, or those that a file names by frame")
        ->type_name("N|FILE")
        ->group(group);
    setting("data_collection_id", "N", "ISPyB's, for ispyb.xml", group);
    const auto keep = [&settings = options.settings](const std::string& text) {
      apply_setting(settings, "metadata", text);
    };
    app->add_option_function<std::string>("--metadata", keep,
                                          "Any JSON object, for the summary and the files")
        ->type_name("JSON")
        ->group(group);
  }

  void add_thresholds() {
    for (const ThresholdKey& key : threshold_keys) {
      const bool is_for_decisions = &key < &threshold_keys[static_cast<int>(Threshold::spot_sigma)];
      const char* const without_default = std::string_view(key.name).ends_with("resolution") ? "A" : "N";
      setting(key.name, key.usual > 0 ? fmt::format("N [{}]", key.usual) : without_default, key.help,
              is_for_decisions ? "Decisions" : "Pixels and spots");
    }
  }

  void add_analysis() {
    add_config();
    add_workers();
    add_crystal();
    add_finishing();
    option("--cache-mb", options.cache_mb, "Room for a series' frames until they are integrated, compressed")
        ->check(CLI::Range(0, most_megabytes));
    switch_setting("--cell-is-hint", &Settings::cell_is_hint,
                   "If the data have another cell, go on with that one", "Known crystal");
    setting("group", "NAME", "Series that share it are merged together", "Known crystal");
    option("--group-hours", options.group_hours, "A group ends after this long without a series")
        ->check(above_zero());
    setting("mode", "stills|grid|rotation", "The kind of series");
    setting("grid", "COLUMNSxROWS", "The series is a grid scan");
    setting("oscillation", "DEG", "Rotation from one frame to the next");
    setting("wedges", "FRAMES:DEG,...", "Screening shots: the frames in each wedge, and where each starts");
    setting("wavelength", "A", "Wavelength");
    setting("beam_centre", "X,Y", "In pixels; the first pixel's centre is 0.5,0.5");
    setting("distance", "MM", "From the sample to the detector's plane");
    setting("detector_pose", "X,Y,Z,FAST,SLOW",
            "The first pixel's corner in mm, and two unit vectors: nine numbers");
    setting("pixel_size", "MM", "For a stream whose start has none, or was missed");
    add_geometry();
    add_mask();
    setting("rotation_axis", "X,Y,Z", "In the NeXus frame; -1,0,0 if nothing says otherwise");
    setting("polarisation", "F",
            "The share of the beam that is horizontally polarised; 0.999 if nothing says otherwise");
    setting("goniometer", "NAME:X,Y,Z ...", "The directions of a stream's axes, from the sample outwards");
    setting("two_theta_axis", "X,Y,Z",
            "The detector arm's axis; for a stream, the rotation axis if nothing says otherwise");
    setting("poni_rotations", "ROT1,ROT2,ROT3",
            "The detector's tilts in radians, as pyFAI and Jungfraujoch state them");
    add_thresholds();
    switch_setting("--anomalous", &Settings::anomalous, "enough_data and strategy need both Friedel mates",
                   "Decisions");
    setting("rank_by", "spots|quality", "The order of a grid's crystals", "Decisions");
    switch_setting("--strategy", &Settings::wants_strategy,
                   "Give a strategy from a sweep's first degrees too", "Decisions");
  }

  void add_listening() {
    option("--publish", options.publish, "Where to bind the PUB socket for results");
    option("--http", options.http, "HOST:PORT for the web page, the API and metrics");
    app->add_option("--token", options.token, "What requests that change anything must bear")
        ->envname("BRAGGD_TOKEN");
    add_read_token();
    app->add_option("--output", options.output, "Each series gets a folder in this one");
  }

  void add_allowed_folders() {
    app->add_option("--allow-folder", options.allowed_folders,
                    "A series' own settings may name files to read only in here; repeatable")
        ->check(CLI::ExistingDirectory)
        ->allow_extra_args(/*value=*/false);
  }

  void add_read_token() {
    app->add_option("--read-token", options.read_token, "What requests for results must bear")
        ->envname("BRAGGD_READ_TOKEN");
  }

  void add_on_end() {
    app->add_option("--on-end", options.on_end, "A program to run on each series' folder, with no shell")
        ->type_name("COMMAND");
    option("--on-end-timeout", options.on_end_timeout_s, "Seconds after which that program is killed")
        ->check(above_zero());
  }

  void add_protocol() {
    option("--protocol", options.protocol, "The stream's protocol")
        ->check(CLI::IsMember({"stream2", "stream1"}));
  }

  void add_rate() {
    option("--rate", options.rate_hz, "Frames a second; 0 is as fast as they are taken")
        ->check(not_negative());
  }
  void add_files() {
    app->add_option("files", options.files, "An NXmx master file, or CBF files in order")->required();
  }
  void add_frame_range() {
    const auto apply = [&range = options.frame_range](const std::string& text) {
      static const std::regex form(R"((\d{0,9}):(\d{0,9}))");
      std::smatch ends;
      const bool is_read = std::regex_match(text, ends, form);
      if (is_read)
        range = {ends.length(1) > 0 ? std::stoll(ends[1]) : 0,
                 ends.length(2) > 0 ? std::stoll(ends[2]) : max_series_frames};
      if (!is_read || range->first >= range->end)
        throw InputError("--frame-range takes the first frame and one past the last, as in 0:100, not '" +
                         text + "'");
    };
    app->add_option_function<std::string>("--frame-range", apply, "Only frames A to B - 1, counted from 0")
        ->type_name("A:B");
  }

  void add_frames(const char* name, const char* help) {
    option(name, options.recipe.frames, help)->check(CLI::Range(1, 100000000));
  }
  void add_detector() {
    option("--detector", options.recipe.detector, "EIGER2 model")->check(CLI::IsMember({"1M", "4M", "16M"}));
  }
};

}  // namespace braggd
