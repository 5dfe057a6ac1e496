// Wires the detector streams, the pipeline, the outputs and HTTP together.
#pragma once

#include <memory>
#include <string>

#include "daemon/options/options.hpp"
#include "model/backend/worker.hpp"
#include "model/results/series.hpp"
#include "pipeline/frames/analysis.hpp"

namespace braggd {

class Daemon {
 public:
  /// Starts taking frames at once. `also_tell` is an extra observer of every series. If `workers` is empty,
  /// the daemon makes the workers that the options name.
  explicit Daemon(const Options& options, SeriesObserver* also_tell = nullptr,
                  std::vector<Worker> workers = {}, Analyse analyse = braggd::analyse);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// Answers HTTP until SIGTERM, SIGINT or `stop()`, then ends the open series and finishes their files.
  /// SIGHUP reloads the settings, if the options can be read again. If every GPU has failed, the daemon stops
  /// by itself, so that its supervisor restarts it. Returns the exit status.
  int run();

  /// Safe from any thread.
  void stop();

  /// Gives settings to the next series, as PUT /api/v1/next-series does.
  void set_next_series(const Settings& settings);

  [[nodiscard]] const std::string& publish_endpoint() const;
  [[nodiscard]] const std::string& http_address() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace braggd
