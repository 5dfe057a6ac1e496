// Writes a series' files in the background, so that a slow or failed disk does not stop its messages.
#pragma once

#include <filesystem>

#include "model/results/series.hpp"
#include "output/write_queue.hpp"
#include "support/json.hpp"

namespace braggd {

struct OutputOptions {
  std::filesystem::path folder;  // empty: no files
  bool folder_for_each_series{};
  WriteLimits limits;
};

/// Queues the writes of one series for a thread of their own. No call throws: `failure` reports any error.
class SeriesWriter {
 public:
  /// Waits a second at most for the folder to be made.
  SeriesWriter(const OutputOptions& options, const SeriesInfo& series);

  /// Empty until the folder has been made.
  [[nodiscard]] std::optional<std::string> folder() const;

  void add_frame(FrameResult frame, std::string line);
  void add_reflections(const SweepReflections& reflections);
  void add_reduced(const SeriesReduced& reduced);
  void flush();

  /// Removes the files, and the folder if it is then empty. Waits a second at most.
  void discard();

  /// `finish` and `write_summary` wait until their writes are done or have failed.
  void finish(const SeriesTotals& totals);
  void write_summary(const Json& summary);

  /// Why the files were abandoned; empty if nothing has failed.
  [[nodiscard]] std::string failure() const { return queue_.failure(); }

 private:
  struct OnDisk;
  template <class Write>
  void post(std::size_t bytes, Write write);

  std::shared_ptr<OnDisk> disk_;
  WriteQueue queue_;
};

}  // namespace braggd
