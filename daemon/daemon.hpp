// Wires the detector streams, the pipeline, the outputs and HTTP together.
#pragma once

#include <memory>
#include <string>

#include "daemon/options.hpp"
#include "model/series.hpp"

namespace braggd {

class Daemon {
 public:
  /// Takes frames from the moment that it is made. `also_tell` is an observer beside the daemon's own.
  explicit Daemon(const Options& options, SeriesObserver* also_tell = nullptr);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// Answers HTTP until SIGTERM, SIGINT or `stop()`, then ends the open series and finishes their files.
  void run();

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
