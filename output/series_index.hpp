// Finds the series whose results lie under a folder, and lists them.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "support/clock.hpp"
#include "support/json.hpp"

namespace braggd {

struct SeriesQuery {
  std::string search;  // words that must all be among a series' listed texts, in any case
  std::size_t offset{}, limit{};

  [[nodiscard]] bool matches(const Json& brief) const;
};

struct SeriesPage {
  Json briefs = Json::array();
  std::size_t total{};   // the series that match, on all pages
  bool is_whole = true;  // false while folders are still being read that might belong in it
};

/// The folders are read in the background, so that start-up does not wait for them, nor for a dead disk. A
/// folder that is named after its series can be listed before it has been read. Any thread may call.
class SeriesIndex {
 public:
  /// An empty path gives an index with only the series that are added.
  explicit SeriesIndex(const std::filesystem::path& root);
  SeriesIndex(const SeriesIndex&) = delete;
  SeriesIndex& operator=(const SeriesIndex&) = delete;
  ~SeriesIndex();

  /// Takes a series that has just ended.
  void add(const Json& brief);
  /// Adds the matching series to the page, latest first, except those with the ids in `listed`.
  void list(const SeriesQuery& query, const std::set<std::string>& listed, SeriesPage& page) const;
  /// Empty if there is no such series. Throws std::runtime_error if that is not yet known.
  [[nodiscard]] std::optional<std::filesystem::path> folder_of(const std::string& id) const;
  [[nodiscard]] bool has(const std::string& id) const;
  [[nodiscard]] bool is_reading() const;

 private:
  struct State;
  std::shared_ptr<State> state_;  // shared with a thread that may be left behind
  std::thread thread_;
};

}  // namespace braggd
