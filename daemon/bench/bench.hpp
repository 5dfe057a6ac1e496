// The rows of `braggd bench`. docs/performance.md says what each measures.
#pragma once

#include <map>

#include "daemon/bench/judge.hpp"
#include "daemon/bench/report.hpp"
#include "daemon/options/options.hpp"
#include "model/backend/worker.hpp"

namespace braggd {

/// What the rows share.
class Bench {
 public:
  explicit Bench(const Options& given);

  /// Each detector's are simulated once. `--detector` takes the place of the row's `usual` one.
  const TrueSeries& stills(const std::string& usual);
  [[nodiscard]] Recipe recipe(const std::string& usual_detector) const;

  /// How many stills a row goes through.
  [[nodiscard]] std::int64_t frames(std::int64_t on_a_gpu) const;

  /// Notes a wrong result if over one frame in a hundred is.
  void check_frames(const std::string& row, const Judge& judge);

  const Options& options;
  std::vector<Worker> workers;
  std::optional<int> gpu_id;  // the first worker's
  BenchReport report;

 private:
  std::map<std::string, TrueSeries> stills_;
};

void bench_spots(Bench& bench);
void bench_stills(Bench& bench);
void bench_sweep(Bench& bench);
void bench_stream(Bench& bench);
void bench_latency(Bench& bench);
void bench_directions(Bench& bench);
void bench_known_cell(Bench& bench);
void bench_host(Bench& bench);

}  // namespace braggd
