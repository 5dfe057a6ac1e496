// The benchmarks of `braggd bench`. Each is called a row, after the table of results in docs/performance.md.
#pragma once

#include <map>

#include "daemon/bench/judge.hpp"
#include "daemon/bench/report.hpp"
#include "daemon/options/options.hpp"
#include "model/backend/worker.hpp"

namespace braggd {

/// The workers, the simulated frames and the report, which all rows share.
class Bench {
 public:
  explicit Bench(const Options& given);

  /// Simulated stills, which are made once for each detector. `--detector` overrides the row's `usual`
  /// detector.
  const TrueSeries& stills(const std::string& usual);
  [[nodiscard]] Recipe recipe(const std::string& usual_detector) const;
  /// The 16M rotation of rows 3 and `files`.
  [[nodiscard]] Recipe sweep_recipe() const;

  /// How many stills a row processes. Unless `--frames` is given, that is `frames_on_a_gpu` with a GPU, and
  /// each simulated still once without.
  [[nodiscard]] std::int64_t frames(std::int64_t frames_on_a_gpu) const;

  /// Records a wrong result if more than 1 % of the frames disagree with the truth.
  void check_frames(const std::string& row, const Judge& judge);

  /// Records a wrong result unless the merge has the true intensities and space group.
  void check_merge(const std::string& row, const MergedData* merged, const TrueCrystal& truth);
  /// The same for the results in a folder.
  void check_files(const std::string& row, const std::filesystem::path& folder, const TrueCrystal& truth);

  const Options& options;
  std::vector<Worker> workers;
  std::optional<int> gpu_id;  // the first worker's GPU; empty for the CPU
  BenchReport report;

 private:
  void check_data(const std::string& row, std::span<const ReferenceReflection> merged,
                  const std::vector<std::string>& space_groups, const TrueCrystal& truth);

  std::map<std::string, TrueSeries> stills_;
};

// The rows. Each row's frame count is chosen to last some seconds on a GPU. The aims are those that
// docs/performance.md lists.
void bench_spots(Bench& bench);       // 1: decoding and spot finding
void bench_stills(Bench& bench);      // 2: stills, indexed with no cell and integrated
void bench_sweep(Bench& bench);       // 3: a rotation, from frames to merged files
void bench_stream(Bench& bench);      // 4: throughput over one connection
void bench_latency(Bench& bench);     // 5: the time from a frame's arrival to its result
void bench_directions(Bench& bench);  // 6: indexing's direction search
void bench_known_cell(Bench& bench);  // 7: indexing spot lists with a known cell
void bench_host(Bench& bench);        // host: the daemon without the analysis
void bench_beamline(Bench& bench);    // beamline: stills with a high background, ice, blanks and double hits
void bench_files(Bench& bench);       // files: `braggd process`, from its start to its exit
void bench_merge(Bench& bench);       // merge: the final merge of a long serial run
void bench_lag(Bench& bench);         // lag: how far a rotation's live statistics are behind
void bench_workers(Bench& bench);     // workers: whether anything that two workers share holds them back

}  // namespace braggd
