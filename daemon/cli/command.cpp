#include "daemon/cli/command.hpp"

#include "daemon/cli/option_groups.hpp"
#include "daemon/commands/commands.hpp"

namespace braggd {
namespace {

void define_serve(OptionGroups& command) {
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
      ->check(above_zero());
  command.add_megabytes("--write-queue-mb", options.write_queue_mb,
                        "How far the disk may fall behind before a series' files are given up");
  command.option("--disk-timeout", options.disk_timeout_s, "Seconds for which it may stall before they are")
      ->check(above_zero());
  command
      .option("--stuck-timeout", options.stuck_timeout_s,
              "Seconds without progress after which the pipeline counts as stuck")
      ->check(above_zero());
  command
      .option("--preview-mb", options.preview_mb, "Room for the latest frames, which the web page can open")
      ->check(CLI::Range(0, OptionGroups::most_megabytes));
  command.add_allowed_folders();
  command.add_on_end();
  command.add_analysis();
}

void define_relay(OptionGroups& command) {
  Options& options = command.options;
  options.http = relay_http;
  command.add_streams();
  command.app->add_option("--tee", options.tee,
                          "Bind a PUB socket for the copy that serve --subscribe reads");
  command.add_megabytes("--queue-mb", options.queue_mb,
                        "How far the writer may fall behind; likewise the copy");
  command.option("--http", options.http, "HOST:PORT for health and metrics");
  command.add_config();
}

void define_check(OptionGroups& command) {
  define_serve(command);
  command.app->add_option("--tee", command.options.tee,
                          "With this, the configuration is checked as a relay's");
  command.app->add_flag("--config-only", command.options.config_only,
                        "Check no device, folder, port or source, as before a reload");
}

void define_process(OptionGroups& command) {
  Options& options = command.options;
  command.app
      ->add_option("files", options.files,
                   "NXmx master files, which are merged together, or CBF files in order")
      ->required();
  command.app->add_option("--output", options.output, "The folder for the results");
  command.add_frame_range();
  command.app->add_flag("--follow", options.follow, "The master's files are still being written");
  command
      .option("--idle-timeout", options.idle_timeout_s,
              "Seconds with no new frame after which a followed series ends")
      ->check(above_zero());
  command.add_strict();
  command.add_on_end();
  command.add_analysis();
}

void define_strategy(OptionGroups& command) {
  command.app
      ->add_option("files", command.options.files,
                   "Screening shots or a sweep: NXmx master files, or CBF files in order")
      ->required();
  command.app->add_option("--output", command.options.output,
                          "The folder for the shots' results, where any --group is kept");
  command.add_analysis();
}

void define_view(OptionGroups& command) {
  command.app
      ->add_option("folder", command.options.files, "Results, or a folder with any number of them under it")
      ->required()
      ->expected(1);
  command.option("--http", command.options.http, "HOST:PORT for the web page and the API");
  command.add_read_token();
  command.add_allowed_folders();
}

void define_batch(OptionGroups& command) {
  constexpr int most_shards = 10000;  // only catches typing errors
  BatchOptions& batch = command.options.batch;
  command.app->add_option("paths", command.options.files, "Folders to search for data sets, or their files")
      ->required();
  command.app->add_option("--output", command.options.output, "The folder for the results")->required();
  command.app
      ->add_option("--shards", batch.shards, "Divide one serial run into this many parts, and merge them")
      ->check(CLI::Range(1, most_shards));
  command.app->add_flag("--slurm", batch.slurm, "Submit the work as a Slurm job array");
  command.app
      ->add_option("--sbatch", batch.sbatch,
                   "One more option for sbatch, as in --sbatch=--gres=gpu:1; repeatable")
      ->needs("--slurm")
      ->allow_extra_args(/*value=*/false);
  // The jobs' own options are in no group, which hides them from the help.
  command.app->add_option("--step", batch.step)
      ->check(CLI::IsMember({"prepare", "work", "finish"}))
      ->group("");
  command.app->add_option("--plan", batch.plan)->group("");
  command.add_frame_range();
  command.add_strict();
  command.add_analysis();
}

void define_replay(OptionGroups& command) {
  command.add_files();
  command.app->add_option("--bind", command.options.bind, "Where to bind the PUSH socket")->required();
  command.add_rate();
  command.add_protocol();
  command.add_threads();
}

void define_index(OptionGroups& command) {
  command.app->add_option("files", command.options.files, "Spot lists in JSON, or CrystFEL streams")
      ->required();
  command.add_devices();
  command.add_crystal();
}

void define_merge(OptionGroups& command) {
  command.app
      ->add_option("files", command.options.files,
                   "Results folders, CrystFEL streams, or unmerged MTZ, XDS_ASCII.HKL or INTEGRATE.HKL files")
      ->required();
  command.app->add_option("--output", command.options.output, "The folder for the results")->required();
  command.app
      ->add_option("--exclude-batches", command.options.excluded_batches,
                   "Batches and ranges to leave out, such as 7,90-120")
      ->delimiter(',')
      ->allow_extra_args(/*value=*/false);
  command.add_strict();
  command.add_devices();
  command.add_crystal();
  command.add_finishing();
}

void define_export(OptionGroups& command) {
  command.app->add_option("folder", command.options.files, "The results of one rotation")
      ->required()
      ->expected(1);
  command.app->add_option("--format", command.options.export_format, "The program that is to read them")
      ->transform(CLI::IsMember({"xds", "dials"}, CLI::ignore_case))
      ->required();
  command.app->add_option("--output", command.options.output,
                          "The folder for the files; else the same folder");
}

/// The simulation's options. Their ranges are wide, and only refuse values that make no physical sense.
void define_recipe(OptionGroups& command) {
  Recipe& recipe = command.options.recipe;
  command.add_frames("--frames", "How many frames");
  command.add_detector();
  command.option("--bits", recipe.bits, "Pixel depth")->check(CLI::IsMember({8, 16, 32}));
  command
      .option("--oscillation", recipe.oscillation_deg,
              "Degrees a frame; 0 gives stills, each of a new crystal")
      ->check(CLI::Range(-5.0, 5.0));
  command.setting("rotation_axis", "X,Y,Z", "In the NeXus frame");
  command.option("--start", recipe.start_deg, "The angle at which a rotation begins, in degrees")
      ->check(CLI::Range(-720.0, 720.0));
  command.option("--wavelength", recipe.wavelength, "Angstrom")->check(CLI::Range(0.1, 6.0));
  command.option("--resolution", recipe.resolution, "Angstrom, at the detector's edge")
      ->check(CLI::Range(0.4, 20.0));
  command.setting("cell", "A,B,C,ALPHA,BETA,GAMMA", "Lysozyme's, if none is given", "Options");
  command.setting("space_group", "NAME", "It must suit the cell", "Options");
  command.app->add_option("--pdb", recipe.pdb_file, "Take the cell, space group and atoms from this file");
  command.option("--b-factor", recipe.b_factor, "Of the random atoms")->check(not_negative());
  command.option("--mosaicity", recipe.mosaicity_deg, "Degrees, one sigma")->check(CLI::Range(0.0, 5.0));
  command.option("--counts", recipe.counts, "Mean of a reflection at 4 to 6 angstrom, on the Ewald sphere")
      ->check(CLI::Range(0.0, 1e9));
  command.option("--background", recipe.background, "Counts a pixel")->check(CLI::Range(0.0, 1e4));
  command.option("--spot-sigma", recipe.spot_sigma_px, "Pixels")->check(CLI::Range(0.1, 10.0));
  command.option("--hit-rate", recipe.hit_rate, "Share of stills with a crystal")
      ->check(CLI::Range(0.0, 1.0));
  command.option("--damage", recipe.damage_b_factor, "The B factor that a rotation gains from start to end")
      ->check(not_negative());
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

void define_simulate(OptionGroups& command) {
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

void define_demo(OptionGroups& command) {
  // Each series then lasts six seconds, which is slow enough to watch.
  command.options.recipe.frames = 120;
  command.options.rate_hz = 20;
  command.add_frames("--frames", "How many frames the rotation and the serial run each have");
  command.app->add_flag("--stay", command.options.stay,
                        "Go on serving the page afterwards, as it does on a terminal");
  command.add_rate();
  command.add_listening();
  command.add_workers();
}

void define_bench(OptionGroups& command) {
  Options& options = command.options;
  // With no detector named, each row chooses its own. The defaults are those of docs/performance.md.
  options.recipe = {.detector = "", .frames = 256};
  options.rate_hz = 2000;
  command.app->add_option("files", options.files, "Spot lists of one crystal form, for row 7");
  command.app->add_option("--rows", options.bench.rows, "Which to run; else all that suit the device")
      ->check(CLI::IsMember(
          {"1", "2", "3", "4", "5", "6", "7", "host", "beamline", "files", "merge", "lag", "workers"}))
      ->delimiter(',')
      ->allow_extra_args(/*value=*/false);
  command.add_frames("--different", "How many different stills are simulated");
  command.app
      ->add_option("--frames", options.bench.frames, "How many stills or lists a row takes, going round them")
      ->check(above_zero());
  command.option("--sweep-frames", options.bench.sweep_frames, "The length of the simulated rotation")
      ->check(CLI::Range(1, 36000));
  command.option("--rate", options.rate_hz, "Row 5's frames a second")->check(above_zero());
  command.add_detector();
  command.add_crystal();
  command.app->add_flag("--json", command.options.json, "Print the figures as JSON");
  command.add_workers();
}

struct Definition {
  const char* name;
  const char* summary;
  const char* example;
  void (*define)(OptionGroups&);
  int (*run)(const Options&);
};

constexpr std::array definitions{
    Definition{"serve", "Analyse a detector's stream, and publish the results",
               "--source tcp://eiger:31001 --output /data/braggd", define_serve, run_serve},
    Definition{"relay", "Pass a detector's stream on to its writer, and a copy to the daemon",
               "--source tcp://eiger:31001 --forward 'tcp://*:31002' --tee tcp://127.0.0.1:31003",
               define_relay, run_relay},
    Definition{"check", "Test a configuration, without taking a frame from its source",
               "--config /etc/braggd/eiger.toml", define_check, run_check},
    Definition{"process", "Analyse a series from files, or several as one group",
               "master.h5 --output results", define_process, run_process},
    Definition{"batch", "Process every data set in some folders, here or on a Slurm cluster",
               "/data/visit --output campaign", define_batch, run_batch},
    Definition{"strategy", "Plan a rotation from screening shots, and print the plan as JSON",
               "shot_0_master.h5 shot_90_master.h5 --space-group P43212", define_strategy, run_strategy},
    Definition{"view", "Serve the web page on finished results", "/data/braggd --allow-folder /data/frames",
               define_view, run_view},
    Definition{"replay", "Play files as a detector would", "*.cbf --bind tcp://127.0.0.1:31001 --rate 50",
               define_replay, run_replay},
    Definition{"simulate", "Write or stream a synthetic series, with its truth",
               "--frames 100 --output simulated", define_simulate, run_simulate},
    Definition{"index", "Index spot lists, and print a line of JSON for each",
               "spots.json --cell 79,79,38,90,90,90", define_index, run_index},
    Definition{"merge", "Find the space group of unmerged intensities, and scale, merge and finish them",
               "results/unmerged.mtz --space-group P41212 --output again", define_merge, run_merge},
    Definition{"export", "Write a rotation's results for XDS or DIALS", "results --format dials",
               define_export, run_export},
    Definition{"demo", "Stream a simulated grid scan, rotation and serial run into the daemon",
               "--frames 200", define_demo, run_demo},
    Definition{"bench", "Time each kind of work, and check its results", "--rows 1,2", define_bench,
               run_bench}};

}  // namespace

std::list<Command> define_commands(CLI::App& app) {
  std::list<Command> commands;
  for (const Definition& each : definitions) {
    Command& command = commands.emplace_back(Command{app.add_subcommand(each.name, each.summary), each.run});
    command.app->footer(fmt::format("Example: braggd {} {}", each.name, each.example));
    OptionGroups groups{command.app, command.options, command.config_file};
    each.define(groups);
  }
  return commands;
}

}  // namespace braggd
