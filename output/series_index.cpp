#include "output/series_index.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <atomic>
#include <boost/algorithm/string.hpp>
#include <boost/crc.hpp>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <regex>
#include <span>
#include <utility>
#include <vector>

#include "output/file_names.hpp"
#include "output/stored_series.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

/// How long a request waits for the reading to get as far as it needs.
constexpr Seconds index_wait{10};

/// The start time in an id such as 20240131-235959-0123abcd; empty if the name is no such id.
std::string time_in_id(const std::string& name) {
  static const std::regex id(R"((\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-[0-9a-f]{8})");
  std::smatch parts;
  return std::regex_match(name, parts, id) ? parts.format("$1-$2-$3T$4:$5:$6Z") : "";
}

/// All of a brief's texts in lower case, one on each line.
std::string searched_text(const Json& brief) {
  std::string text;
  for (const char* key :
       {"series", "tag", "mode", "start_time", "space_group", "verdict", "folder", "group", "image_file"}) {
    if (field(brief, key).is_string()) text += brief[key].get<std::string>() + '\n';
  }
  if (field(brief, "space_group").is_string())
    text += boost::erase_all_copy(brief["space_group"].get<std::string>(), " ");
  return boost::to_lower_copy(text);
}

std::vector<std::string> searched_words(const std::string& search) {
  std::vector<std::string> words;
  return boost::split(words, boost::to_lower_copy(search), boost::is_space());
}

bool has_all(const std::string& text, std::span<const std::string> words) {
  return std::ranges::all_of(words,
                             [&](const std::string& word) { return text.find(word) != std::string::npos; });
}

}  // namespace

bool SeriesQuery::matches(const Json& brief) const {
  return has_all(searched_text(brief), searched_words(search));
}

struct SeriesIndex::State {
  enum class Stage { finding, reading, done, closed };
  struct Entry {
    std::string folder;
    std::string brief, searched;  // as text, which is far smaller than JSON; empty until the folder is read
  };
  using Key = std::pair<std::string, std::string>;  // the start time and the id

  /// A copy of a folder, or a merge, gets an id from its path. The caller holds the lock.
  [[nodiscard]] Key key_for(const Json& brief) const {
    static const std::regex safe_id(R"(\w[\w.-]*)");
    constexpr std::size_t longest_id = 64;
    const std::string folder = brief["folder"];
    std::string id = brief["series"].is_string() ? brief["series"] : "";
    if (id.size() > longest_id || !std::regex_match(id, safe_id)) id.clear();
    if (id.empty() || (times.contains(id) && entries.at({times.at(id), id}).folder != folder)) {
      boost::crc_32_type checksum;
      const std::string path = fs::path(folder).lexically_relative(root);
      checksum.process_bytes(path.data(), path.size());
      id = fmt::format("{}-{:08x}", id.empty() ? "folder" : id, checksum.checksum());
    }
    return {times.contains(id) ? times.at(id) : brief["start_time"].get<std::string>(), id};
  }

  /// The caller holds the lock.
  void keep(const Key& key, Json brief) {
    brief["series"] = key.second;
    times[key.second] = key.first;
    entries[key] = {brief["folder"], to_text(brief), searched_text(brief)};
  }

  /// Reads a folder that is named after its series, unless that is done, and returns its brief.
  std::string brief_at(const Key& key) {
    std::unique_lock lock(mutex);
    if (const Entry entry = entries.at(key); entry.brief.empty()) {
      lock.unlock();
      const Json brief = stored_brief(entry.folder);
      lock.lock();
      if (entries.at(key).brief.empty()) keep(key, brief);
    }
    return entries.at(key).brief;
  }

  /// Returns the subfolders that have yet to be searched. Links are not followed.
  std::vector<fs::path> search(const fs::path& folder) {
    using namespace file_names;
    std::vector<fs::path> others;
    bool has_results = false;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      has_results |= name == summary_name || name == frames_name;
      if (entry.is_symlink() || !entry.is_directory() ||
          (folder == root && (name == groups_name || name == ended_groups_name)))
        continue;
      const std::string time = time_in_id(name);
      const std::scoped_lock lock(mutex);
      if (!time.empty() && times.try_emplace(name, time).second) {
        entries[{time, name}] = {entry.path()};
      } else {
        others.push_back(entry.path());
      }
    }
    if (!has_results) return others;
    const Json brief = stored_brief(folder);
    const std::scoped_lock lock(mutex);
    keep(key_for(brief), brief);
    return others;
  }

  void run() {
    for (std::deque<fs::path> folders{root}; !folders.empty() && stage != Stage::closed;
         folders.pop_front()) {
      try {
        std::vector<fs::path> more = search(folders.front());
        std::ranges::sort(more);  // so that the same one of two copies keeps its id
        folders.insert(folders.end(), more.begin(), more.end());
      } catch (const fs::filesystem_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory)
          spdlog::warn("the results in {} are not listed: {}", folders.front().string(),
                       error.code().message());
      }
    }
    std::vector<Key> keys;
    std::unique_lock lock(mutex);
    for (const auto& [key, entry] : entries) keys.push_back(key);
    lock.unlock();
    reach(Stage::reading);
    for (std::size_t i = 0; i < keys.size() && stage != Stage::closed; ++i) brief_at(keys[i]);
    reach(Stage::done);
  }

  void reach(Stage next) {
    const std::scoped_lock lock(mutex);
    has_stopped |= next == Stage::done;
    stage = std::max(stage.load(), next);
    changed.notify_all();
  }

  fs::path root;
  std::atomic<Stage> stage{};
  std::mutex mutex;  // guards every member below
  std::condition_variable changed;
  std::map<Key, Entry, std::greater<>> entries;
  std::map<std::string, std::string> times;  // by id
  bool has_stopped{};
};

SeriesIndex::SeriesIndex(const fs::path& root) : state_(std::make_shared<State>()) {
  if (root.empty()) {
    state_->reach(State::Stage::done);
    return;
  }
  state_->root = (fs::absolute(root) / "").parent_path();
  thread_ = std::thread(&State::run, state_);
}

SeriesIndex::~SeriesIndex() {
  constexpr Seconds for_a_live_disk{1};
  state_->reach(State::Stage::closed);
  std::unique_lock lock(state_->mutex);
  if (!state_->changed.wait_for(lock, for_a_live_disk, [&] { return state_->has_stopped; })) thread_.detach();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void SeriesIndex::add(const Json& brief) {
  const std::scoped_lock lock(state_->mutex);
  state_->keep(state_->key_for(brief), brief);
}

void SeriesIndex::list(const SeriesQuery& query, const std::set<std::string>& listed,
                       SeriesPage& page) const {
  constexpr Seconds short_wait{
      0.5};  // a plain list is asked for often, and has the latest series in any case
  const State::Stage needed = query.search.empty() ? State::Stage::reading : State::Stage::done;
  const std::vector<std::string> words = searched_words(query.search);
  std::unique_lock lock(state_->mutex);
  page.is_whole = state_->changed.wait_for(lock, query.search.empty() ? short_wait : index_wait,
                                           [&] { return state_->stage >= needed; });
  std::vector<State::Key> keys;
  for (const auto& [key, entry] : state_->entries) {
    if (has_all(entry.searched, words) && !listed.contains(key.second) && page.total++ >= query.offset &&
        page.briefs.size() + keys.size() < query.limit)
      keys.push_back(key);
  }
  lock.unlock();
  for (const State::Key& key : keys) page.briefs.push_back(Json::parse(state_->brief_at(key)));
}

std::optional<fs::path> SeriesIndex::folder_of(const std::string& id) const {
  std::unique_lock lock(state_->mutex);
  if (!state_->changed.wait_for(lock, index_wait, [&] {
        return state_->times.contains(id) || state_->stage >= State::Stage::reading;
      }))
    throw std::runtime_error("the output folder is still being searched; ask again");
  if (!state_->times.contains(id)) return std::nullopt;
  return state_->entries.at({state_->times.at(id), id}).folder;
}

bool SeriesIndex::has(const std::string& id) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->times.contains(id);
}

bool SeriesIndex::is_reading() const { return state_->stage < State::Stage::done; }

}  // namespace braggd
