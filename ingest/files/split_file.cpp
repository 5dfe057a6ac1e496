#include "ingest/files/split_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <cstdint>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "ingest/files/read_file.hpp"
#include "model/experiment/frame.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

std::int8_t state_named(const std::string& name, Split& split) {
  constexpr std::size_t longest_name = 32;
  const auto known = std::ranges::find(split.states, name);
  if (known != split.states.end()) return static_cast<std::int8_t>(known - split.states.begin());
  if (name.size() > longest_name ||
      !boost::all(name, boost::is_alnum(std::locale::classic()) || boost::is_any_of("_+-.")))
    throw InputError("a state's name may have 32 letters, digits and the signs _ + - .");
  if (split.states.size() == Split::most_states)
    throw InputError(fmt::format("there are more than {} states", Split::most_states));
  split.states.push_back(name);
  return static_cast<std::int8_t>(split.states.size() - 1);
}

bool is_split_heading(const std::vector<std::string>& words) {
  return words.size() == 1
             ? boost::iequals(words.front(), "state")
             : !words.front().empty() && std::isalpha(static_cast<unsigned char>(words.front().front())) != 0;
}

/// Returns the line's frame, which is `frame` unless the line has a number.
std::int64_t take_split_line(const std::vector<std::string>& words, std::int64_t frame, Split& split) {
  const std::string& first = words.front();
  if (words.size() > 2 || (words.size() == 2 && !boost::conversion::try_lexical_convert(first, frame)) ||
      frame < 0 || frame >= max_series_frames)
    throw InputError("expected a frame's number and a state, as in: 12 light");
  if (frame >= std::ssize(split.by_frame)) split.by_frame.resize(frame + 1, -1);
  if (std::exchange(split.by_frame[frame], state_named(words.back(), split)) >= 0)
    throw InputError(fmt::format("frame {} is named twice", frame));
  return frame;
}

}  // namespace

Split parse_split(std::string_view text) {
  Split split;
  std::istringstream lines{std::string(text)};
  std::int64_t frame = -1, number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (number == 1) boost::erase_first(line, "\xEF\xBB\xBF");  // a spreadsheet's byte order mark
    const auto is_separator = boost::is_any_of(" \t\r,;");
    boost::trim_if(line.erase(std::min(line.find('#'), line.size())), is_separator);
    std::vector<std::string> words;
    boost::split(words, line, is_separator, boost::token_compress_on);
    if (line.empty() || (split.states.empty() && is_split_heading(words))) continue;
    try {
      frame = take_split_line(words, frame + 1, split);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (split.states.empty()) throw InputError("it names no state");
  return split;
}

Split read_split_file(const std::filesystem::path& path) try {
  const std::vector<std::uint8_t> bytes = read_file(path);
  Split split = parse_split({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  split.file = std::filesystem::absolute(path);
  return split;
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
