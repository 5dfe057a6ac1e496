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
  /// Takes frames from the moment that it is made. `also_tell` is an observer beside the daemon's own.
  /// With no `workers`, it makes those that the options name.
  explicit Daemon(const Options& options, SeriesObserver* also_tell = nullptr,
                  std::vector<Worker> workers = {}, Analyse analyse = braggd::analyse);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// Answers HTTP until SIGTERM, SIGINT or `stop()`, then ends the open series and finishes their files.
  /// SIGHUP reloads the settings, if the options can be read again. With no GPU left it stops by itself, to
  /// be restarted. Returns the exit status.
  int run();

  /// Safe from any thread.
  void stop();

  /// As PUT /api/v1/next-series does.
  void set_next_series(const Settings& settings);

  [[nodiscard]] const std::string& publish_endpoint() const;
  [[nodiscard]] const std::string& http_address() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace braggd
