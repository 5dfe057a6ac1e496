// The work of `braggd batch`: parts that can be done in any order and on any host, between a first and a last
// step.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "daemon/options/options.hpp"
#include "ingest/files/data_sets.hpp"
#include "support/interface.hpp"
#include "support/json.hpp"

namespace braggd {

/// Every step can be run again, and skips what is done.
class BatchWork : public Interface {
 public:
  [[nodiscard]] virtual int parts() const = 0;
  [[nodiscard]] virtual bool is_done(int part) const = 0;

  virtual void prepare() {}
  /// Returns false if some results could not be written.
  virtual bool work(std::span<const int> parts) = 0;
  /// Returns the exit status.
  virtual int finish() = 0;
};

/// Each data set is a part, and the last step writes the table.
std::unique_ptr<BatchWork> make_campaign(std::vector<FoundDataSet> data_sets, const Options& options);

/// The first step learns the geometry and the cell, each range of frames is a part, and the last step merges
/// them. Throws InputError unless the files are a serial run's.
std::unique_ptr<BatchWork> make_shards(std::vector<std::filesystem::path> files, const Options& options);

/// Whether a summary is of a series whose files are all there.
bool is_complete_result(const Json& summary);

/// Whether any of a data set's files, or a master's data files, has been written since the results in the
/// folder.
bool has_changed_since(std::span<const std::filesystem::path> files, const std::filesystem::path& folder);

}  // namespace braggd
