#include "daemon/command_line.hpp"

#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <list>

#include "crystal/indexing/given_cell.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/config_file.hpp"
#include "daemon/typed_words.hpp"
#include "ingest/files/mask_file.hpp"
#include "ingest/nearest_name.hpp"
#include "ingest/settings_reader.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

/// One command, with the options that it was given.
struct Command {
  CLI::App* app{};
  int (*run)(const Options&){};
  Options options;
  std::string config_file;

  template <class T>
  CLI::Option* option(const char* name, T& value, const char* help) {
    return app->add_option(name, value, help)->capture_default_str();
  }

  /// An option that the user data can also set, under the same name with underscores.
  void setting(const std::string& key, const std::string& form, const char* help,
               const char* group = "Overrides of the header") {
    const auto apply = [this, key](const std::string& text) { apply_setting(options.settings, key, text); };
    app->add_option_function<std::string>("--" + CLI::detail::find_and_replace(key, "_", "-"), apply, help)
        ->type_name(form)
        ->multi_option_policy(CLI::MultiOptionPolicy::Join)
        ->delimiter(',')
        ->group(group);
  }

  void add_threads() {
    option("--threads", options.compute.threads, "CPU threads")->check(CLI::Range(1, 1024));
  }

  void add_devices() {
    option("--device", options.compute.devices, "auto, or one worker for each of a list such as 0,1 or cpu")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_threads();
  }

  void add_workers() {
    add_devices();
    app->add_option("--batch", options.compute.batch, "The most frames that a lane takes at once")
        ->check(CLI::Range(1, 64));
    add_megabytes("--queue-mb", options.queue_mb, "Room for frames that wait, compressed");
  }

  void add_megabytes(const char* name, std::int64_t& value, const char* help) {
    option(name, value, help)->check(CLI::Range(1, 1 << 24));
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
    const auto apply = [this](const std::string& file) {
      options.settings.mask = std::make_shared<const Bitmap>(read_mask_file(file));
    };
    app->add_option_function<std::string>("--mask", apply,
                                          "An HDF5 or CBF image; pixels that are not 0 are left out too")
        ->type_name("FILE")
        ->group("Overrides of the header");
  }

  void add_crystal() {
    setting("cell", "A,B,C,ALPHA,BETA,GAMMA", "Look for this cell only", "Known crystal");
    setting("space_group", "NAME", "It is obeyed, and gives the cell's centring", "Known crystal");
  }

  void add_analysis() {
    add_config();
    add_workers();
    add_crystal();
    option("--cache-mb", options.cache_mb, "Room for a series' frames until they are integrated, compressed")
        ->check(CLI::Range(0, 1 << 24));
    setting("group", "NAME", "Series that share it are merged together", "Known crystal");
    setting("mode", "stills|grid|rotation", "The kind of series");
    setting("grid", "COLUMNSxROWS", "The series is a grid scan");
    setting("oscillation", "DEG", "Rotation from one frame to the next");
    setting("wavelength", "A", "Wavelength");
    setting("beam_centre", "X,Y", "In pixels; the first pixel's centre is 0.5,0.5");
    setting("distance", "MM", "From the sample to the detector's plane");
    setting("pixel_size", "MM", "For a stream whose start has none, or was missed");
    add_mask();
    setting("rotation_axis", "X,Y,Z", "In the NeXus frame; -1,0,0 if nothing says otherwise");
    setting("polarisation", "F",
            "The share of the beam that is horizontally polarised; 0.999 if nothing says otherwise");
    for (const ThresholdKey& key : threshold_keys)
      setting(key.name, key.usual > 0 ? fmt::format("N [{}]", key.usual) : "A", key.help, "Decisions");
    app->add_flag_function(
           "--anomalous", [this](std::int64_t count) { options.settings.anomalous = count > 0; },
           "enough_data needs both Friedel mates")
        ->group("Decisions");
  }

  void add_listening() {
    option("--publish", options.publish, "Where to bind the PUB socket for results");
    option("--http", options.http, "HOST:PORT for the web page, the API and metrics");
    app->add_option("--token", options.token, "What requests that change anything must bear")
        ->envname("BRAGGD_TOKEN");
    app->add_option("--output", options.output, "Each series gets a folder in this one");
  }

  void add_protocol() {
    option("--protocol", options.protocol, "The stream's protocol")
        ->check(CLI::IsMember({"stream2", "stream1"}));
  }

  void add_rate() {
    option("--rate", options.rate_hz, "Frames a second; 0 is as fast as they are taken")
        ->check(CLI::NonNegativeNumber);
  }
  void add_files() {
    app->add_option("files", options.files, "An NXmx master file, or miniCBF files in order")->required();
  }
  void add_frames(const char* name, const char* help) {
    option(name, options.recipe.frames, help)->check(CLI::Range(1, 100000000));
  }
  void add_detector() {
    option("--detector", options.recipe.detector, "EIGER2 model")->check(CLI::IsMember({"1M", "4M", "16M"}));
  }
};

void define_serve(Command& command) {
  Options& options = command.options;
  command.add_streams();
  command.app->add_option("--channel", options.channel,
                          "Of a Stream2 with several, such as threshold_2; else the first");
  command.add_listening();
  command
      .option("--overload", options.overload, "When the queue is full: leave work out, or hold the sender up")
      ->check(CLI::IsMember({"shed", "wait"}));
  command
      .option("--idle-timeout", options.idle_timeout_s,
              "Seconds after its latest frame at which a series ends")
      ->check(CLI::PositiveNumber);
  command.add_megabytes("--write-queue-mb", options.write_queue_mb,
                        "How far the disk may fall behind before a series' files are given up");
  command.option("--disk-timeout", options.disk_timeout_s, "Seconds for which it may stall before they are")
      ->check(CLI::PositiveNumber);
  command.add_analysis();
}

void define_relay(Command& command) {
  Options& options = command.options;
  options.http = "127.0.0.1:5572";
  command.add_streams();
  command.app->add_option("--tee", options.tee,
                          "Bind a PUB socket for the copy that serve --subscribe reads");
  command.add_megabytes("--queue-mb", options.queue_mb,
                        "How far the writer may fall behind; likewise the copy");
  command.option("--http", options.http, "HOST:PORT for health and metrics");
  command.add_config();
}

void define_process(Command& command) {
  command.add_files();
  command.app->add_option("--output", command.options.output, "The folder for the results");
  command.add_analysis();
}

void define_replay(Command& command) {
  command.add_files();
  command.app->add_option("--bind", command.options.bind, "Where to bind the PUSH socket")->required();
  command.add_rate();
  command.add_protocol();
  command.add_threads();
}

void define_index(Command& command) {
  command.app->add_option("files", command.options.files, "Spot lists in JSON")->required();
  command.add_devices();
  command.add_crystal();
}

void define_merge(Command& command) {
  command.app->add_option("files", command.options.files, "Unmerged MTZ files")->required();
  command.app->add_option("--output", command.options.output, "The folder for the results")->required();
  command.app
      ->add_option("--exclude-batches", command.options.excluded_batches,
                   "Batches and ranges to leave out, such as 7,90-120")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_devices();
  command.add_crystal();
}

void define_recipe(Command& command) {
  Recipe& recipe = command.options.recipe;
  command.add_frames("--frames", "How many frames");
  command.add_detector();
  command.option("--bits", recipe.bits, "Pixel depth")->check(CLI::IsMember({8, 16, 32}));
  command
      .option("--oscillation", recipe.oscillation_deg,
              "Degrees a frame; 0 gives stills, each of a new crystal")
      ->check(CLI::Range(-5.0, 5.0));
  command.setting("rotation_axis", "X,Y,Z", "In the NeXus frame");
  command.option("--wavelength", recipe.wavelength, "Angstrom")->check(CLI::Range(0.1, 6.0));
  command.option("--resolution", recipe.resolution, "Angstrom, at the detector's edge")
      ->check(CLI::Range(0.4, 20.0));
  command.setting("cell", "A,B,C,ALPHA,BETA,GAMMA", "Lysozyme's, if none is given", "Options");
  command.setting("space_group", "NAME", "It must suit the cell", "Options");
  command.app->add_option("--pdb", recipe.pdb_file, "Take the cell, space group and atoms from this file");
  command.option("--b-factor", recipe.b_factor, "Of the random atoms")->check(CLI::NonNegativeNumber);
  command.option("--mosaicity", recipe.mosaicity_deg, "Degrees, one sigma")->check(CLI::Range(0.0, 5.0));
  command.option("--counts", recipe.counts, "Mean of a reflection at 4 to 6 angstrom, on the Ewald sphere")
      ->check(CLI::Range(0.0, 1e9));
  command.option("--background", recipe.background, "Counts a pixel")->check(CLI::Range(0.0, 1e4));
  command.option("--spot-sigma", recipe.spot_sigma_px, "Pixels")->check(CLI::Range(0.1, 10.0));
  command.option("--hit-rate", recipe.hit_rate, "Share of stills with a crystal")
      ->check(CLI::Range(0.0, 1.0));
  command.option("--damage", recipe.damage_b, "The B factor that a rotation gains from start to end")
      ->check(CLI::NonNegativeNumber);
  command.option("--absorption", recipe.absorption, "In e-folds, across the crystal's thickest way")
      ->check(CLI::Range(0.0, 10.0));
  command
      .option("--flicker", recipe.flicker, "Of the beam from frame to frame, or of stills' sizes; relative")
      ->check(CLI::Range(0.0, 2.0));
  command.option("--twin-fraction", recipe.twin_fraction, "The share of the twin")
      ->check(CLI::Range(0.0, 0.5));
  command.option("--twin-law", recipe.twin_law, "Such as k,h,-l");
  command.option("--mount", recipe.mount, "Another number gives the same crystal in another orientation");
  command.setting("grid", "COLUMNSxROWS", "A grid scan of two crystals and a patch of ice", "Options");
  command.app->add_flag("--paired", command.options.paired, "Then a second one, at right angles")
      ->needs("--grid");
  command.option("--seed", recipe.seed, "The same seed gives the same series");
}

void define_simulate(Command& command) {
  command.app->add_option("--output", command.options.output,
                          "The folder for the truth and, without --bind, the NXmx files");
  command.app->add_option("--bind", command.options.bind, "Stream the frames from this endpoint");
  command
      .option("--repeat", command.options.repeat,
              "Keep the frames in memory, and stream them this many times over")
      ->check(CLI::Range(1, 1000000))
      ->needs("--bind");
  command.add_protocol();
  command.add_rate();
  command.add_devices();
  define_recipe(command);
}

void define_demo(Command& command) {
  command.options.recipe.frames = 120;
  command.options.rate_hz = 20;
  command.add_frames("--frames", "How many frames the rotation and the serial run each have");
  command.app->add_flag("--stay", command.options.stay,
                        "Go on serving the page afterwards, as it does on a terminal");
  command.add_rate();
  command.add_listening();
  command.add_workers();
}

void define_bench(Command& command) {
  Options& options = command.options;
  options.recipe = {.detector = "", .frames = 256};
  options.rate_hz = 2000;
  command.app->add_option("files", options.files, "Spot lists of one crystal form, for row 7");
  command.app->add_option("--rows", options.bench.rows, "Which to run; else all that suit the device")
      ->check(CLI::IsMember({"1", "2", "3", "4", "5", "6", "7", "host"}))
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_frames("--different", "How many different stills are simulated");
  command.app
      ->add_option("--frames", options.bench.frames, "How many stills or lists a row takes, going round them")
      ->check(CLI::PositiveNumber);
  command.option("--sweep-frames", options.bench.sweep_frames, "The length of row 3's rotation")
      ->check(CLI::Range(1, 36000));
  command.option("--rate", options.rate_hz, "Row 5's frames a second")->check(CLI::PositiveNumber);
  command.add_detector();
  command.add_crystal();
  command.app->add_flag("--json", command.options.json, "Print the figures as JSON");
  command.add_workers();
}

struct Definition {
  const char* name;
  const char* summary;
  const char* example;
  void (*define)(Command&);
  int (*run)(const Options&);
};

constexpr std::array definitions{
    Definition{"serve", "Analyse a detector's stream, and publish the results",
               "--source tcp://eiger:31001 --output /data/braggd", define_serve, run_serve},
    Definition{"relay", "Pass a detector's stream on to its writer, and a copy to the daemon",
               "--source tcp://eiger:31001 --forward 'tcp://*:31002' --tee tcp://127.0.0.1:31003",
               define_relay, run_relay},
    Definition{"process", "Analyse one series from files", "master.h5 --output results", define_process,
               run_process},
    Definition{"replay", "Play files as a detector would", "*.cbf --bind tcp://127.0.0.1:31001 --rate 50",
               define_replay, run_replay},
    Definition{"simulate", "Write or stream a synthetic series, with its truth",
               "--frames 100 --output simulated", define_simulate, run_simulate},
    Definition{"index", "Index spot lists, and print a line of JSON for each",
               "spots.json --cell 79,79,38,90,90,90", define_index, run_index},
    Definition{"merge", "Find the space group of unmerged MTZ files, and scale and merge them",
               "results/unmerged.mtz --space-group P41212 --output again", define_merge, run_merge},
    Definition{"demo", "Stream a simulated grid scan, rotation and serial run into the daemon",
               "--frames 200", define_demo, run_demo},
    Definition{"bench", "Time each kind of work, and check its results", "--rows 1,2", define_bench,
               run_bench}};

std::vector<std::string> option_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    std::ranges::copy(option->get_lnames(), std::back_inserter(names));
  return names;
}

/// The names are those of `serve` and the command's own, so that one file can also serve commands that use
/// only some.
void apply_config_file(const Command& command, const Command& serve) {
  std::vector<std::string> known = option_names(*serve.app);
  std::ranges::copy(option_names(*command.app), std::back_inserter(known));
  for (const auto& [name, values] : read_config_file(command.config_file)) {
    if (const std::string key = name.substr(2); std::ranges::count(known, key) == 0) {
      throw InputError(
          CLI::detail::find_and_replace(key + ": there is no such key" + suggestion(key, known), "-", "_") +
          " (" + command.config_file + ")");
    }
    if (CLI::Option* option = command.app->get_option_no_throw(name); option != nullptr && option->empty()) {
      option->add_result(values);
      option->run_callback();
    }
  }
}

/// CLI11 lists the words that it did not expect, but suggests nothing.
void refuse_unknown_option(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    for (const std::string& word : command->remaining()) {
      if (!word.starts_with("--") || word == "--") continue;
      const std::string typed = word.substr(0, word.find('='));
      throw InputError(fmt::format("{} has no option {}; did you mean --{}?", command->get_name(), typed,
                                   nearest_name(typed.substr(2), option_names(*command))));
    }
  }
}

void parse(CLI::App& app, std::span<const char* const> arguments) try {
  std::vector<std::string> words = rejoin_values(arguments);
  std::ranges::reverse(words);  // as CLI11 takes them
  app.parse(words);
} catch (const CLI::ParseError& error) {
  if (error.get_exit_code() != 0) refuse_unknown_option(app);
  throw;
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  CLI::App app("Live analysis of X-ray diffraction at the beamline", "braggd");
  app.set_version_flag("--version", "braggd " BRAGGD_VERSION);
  app.require_subcommand(1);
  std::list<Command> commands;
  try {
    for (const Definition& each : definitions) {
      CLI::App* subcommand = app.add_subcommand(each.name, each.summary);
      subcommand->footer(fmt::format("Example: braggd {} {}", each.name, each.example));
      each.define(commands.emplace_back(Command{subcommand, each.run}));
    }
    parse(app, {argv + 1, argv + argc});
    const Command& command =
        *std::ranges::find_if(commands, [](const Command& each) { return each.app->parsed(); });
    if (!command.config_file.empty()) apply_config_file(command, commands.front());
    // Refused now, rather than for every series.
    if (const Settings& given = command.options.settings; given.cell)
      crystal_from(*given.cell, given.space_group);
    return command.run(command.options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const InputError& error) {
    spdlog::error("{}", error.what());
    return 2;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

}  // namespace braggd
