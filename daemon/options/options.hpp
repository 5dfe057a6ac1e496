// What the command line and the configuration file can set.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "ingest/player.hpp"
#include "model/experiment/settings.hpp"
#include "simulate/recipe.hpp"
#include "support/cores.hpp"

namespace braggd {

constexpr const char* relay_http = "127.0.0.1:5572";  // the relay's default: the port after the daemon's

struct DeviceOptions {
  std::vector<std::string> devices{"auto"};
  int threads = static_cast<int>(allowed_cores().size());
  int batch = 0;  // frames; 0: the worker's own choice
};

struct BenchOptions {
  std::vector<std::string> rows;  // empty: all that suit the device
  std::int64_t frames{};          // 0: as many as suit the device and the row
  std::int64_t sweep_frames = 3600;
};

struct BatchOptions {
  bool slurm{};
  std::vector<std::string> sbatch;  // passed on as they are
  int shards{};                     // 0: each data set is processed whole
  std::string step;                 // of a Slurm job; empty for the command that a user runs
  std::filesystem::path plan;       // the data sets of that job
};

/// The options of all commands. docs/configuration.md describes the daemon's.
struct Options {
  DeviceOptions compute;
  Settings settings;
  /// Reads the settings again from the same command line and configuration file. Throws if they are bad.
  std::function<Settings()> reread_settings;
  std::vector<std::filesystem::path> files;
  std::filesystem::path output;

  std::vector<std::string> sources;
  bool subscribe{};
  std::string channel, forward, tee;
  std::int64_t max_message_mb = 1024;
  std::string publish = "tcp://127.0.0.1:5570";
  std::string http = "127.0.0.1:5571";
  std::string token;
  std::string overload = "shed";
  std::int64_t queue_mb = 2048;
  std::int64_t cache_mb = 4096;
  std::int64_t preview_mb = 256;
  double idle_timeout_s = 60;
  std::int64_t write_queue_mb = 512;
  double disk_timeout_s = 15;
  double stuck_timeout_s = 30;
  std::vector<std::string> excluded_batches;
  bool strict{}, config_only{};
  std::vector<std::filesystem::path> allowed_folders;
  std::string export_format;
  std::optional<WantedFrames> frame_range;
  bool follow{};
  double group_hours = 24;
  BatchOptions batch;
  std::vector<std::string> arguments;  // as they were typed, without the program's name
  std::string read_token, on_end;
  double on_end_timeout_s = 3600;

  std::string bind;
  std::string protocol = "stream2";
  double rate_hz{};
  std::int64_t repeat = 1;
  bool paired{}, stay{};
  Recipe recipe;

  BenchOptions bench;
  bool json{};

  [[nodiscard]] Seconds group_lifetime() const {
    return std::chrono::duration<double, std::ratio<3600>>(group_hours);
  }
};

}  // namespace braggd
