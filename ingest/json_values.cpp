#include "ingest/json_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <regex>
#include <sstream>

#include "ingest/header_values.hpp"
#include "ingest/nearest_name.hpp"

namespace braggd::json_values {
namespace {

/// Whether commas are decimal commas, as in "0; 22,5" or "12,5 x 20". They are if something else separates
/// the numbers, and each word is a number with at most one comma.
bool has_decimal_commas(const std::vector<std::string>& words) {
  static const std::regex plain(R"([-+]?\d{1,20}(,\d{1,20})?)");
  return words.size() > 1 &&
         std::ranges::all_of(words, [](const std::string& each) { return std::regex_match(each, plain); });
}

std::vector<double> numbers_in_text(std::string text) {
  boost::replace_all(text, "\u2212", "-");  // the typographic minus
  // The escapes are the multiplication sign, a no-break space, the degree sign, and two forms of the
  // angstrom.
  for (const char* separator :
       {";", "x", "X", "(", ")", "[", "]", "\u00D7", "\u00A0", "\u00B0", "\u00C5", "\u212B"})
    boost::replace_all(text, separator, " ");
  std::vector<std::string> words;
  boost::split(words, boost::trim_copy(text), boost::is_space(), boost::token_compress_on);
  boost::replace_all(text, ",", has_decimal_commas(words) ? "." : " ");
  std::istringstream stream(text);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return stream.eof() ? numbers : std::vector<double>{};
}

}  // namespace

bool is_shallow(int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
  constexpr int deepest = 32;
  if (depth >= deepest) throw InputError("it is nested more than 32 deep");
  return true;
}

Json parse_or_null(ByteSpan text) try {
  constexpr std::size_t longest = 1 << 20;  // bytes; bounds the time and memory that parsing takes
  return text.size() > longest ? Json() : Json::parse(text.begin(), text.end(), is_shallow);
} catch (const std::exception&) {
  return nullptr;
}

Json parse_or_null(std::string_view text) {
  return parse_or_null(ByteSpan(reinterpret_cast<const std::uint8_t*>(text.data()), text.size()));
}

void allow_only(const Json& map, const std::vector<std::string>& keys) {
  if (!map.is_object()) return;
  for (const auto& item : map.items()) {
    if (std::ranges::count(keys, item.key()) == 0)
      throw InputError(excerpt(item.key()) + ": there is no such key" +
                       suggestion(excerpt(item.key()), keys));
  }
}

void refuse_misspelt_keys(const Json& map, const std::vector<std::string>& keys) {
  if (!map.is_object()) return;
  for (const auto& item : map.items()) {
    const std::string nearest = nearest_name(item.key(), keys);
    constexpr std::size_t letters_per_edit = 4;  // empirical: with fewer, unrelated keys would be refused
    if (!map.contains(nearest) && letters_per_edit * edit_distance(item.key(), nearest) <= nearest.size())
      throw InputError(excerpt(item.key()) + ": there is no such key" +
                       suggestion(excerpt(item.key()), keys));
  }
}

std::vector<double> any_numbers(const Json& value) {
  std::vector<double> found;
  if (value.is_string()) {
    found = numbers_in_text(value.get<std::string>());
  } else if (value.is_number()) {
    found = {value.get<double>()};
  } else if (value.is_array()) {
    for (const Json& each : value) {
      const std::vector<double> one = each.is_structured() ? std::vector<double>{} : any_numbers(each);
      if (one.size() != 1) return {};
      found.push_back(one.front());
    }
  }
  return std::ranges::all_of(found, [](double each) { return std::fabs(each) < implausible_magnitude; })
             ? found
             : std::vector<double>{};
}

std::vector<double> numbers(const Json& value, std::size_t count) {
  std::vector<double> found = any_numbers(value);
  if (found.size() != count)
    throw InputError(count == 1 ? "expected a number" : fmt::format("expected {} numbers", count));
  return found;
}

double number_within(const Json& value, double lowest, double highest) {
  const double number = numbers(value, 1)[0];
  if (number < lowest || number > highest)
    throw InputError(fmt::format("expected a number from {} to {}", lowest, highest));
  return number;
}

int count(const Json& value) {
  constexpr double largest_count = 1e6;  // more frames than any wedge or grid line has
  const double number = number_within(value, 1, largest_count);
  if (number != std::floor(number)) throw InputError("expected a whole number");
  return static_cast<int>(number);
}

bool flag(const Json& value) {
  if (!value.is_boolean()) throw InputError("expected true or false");
  return value.get<bool>();
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 64;  // bytes; enough to recognise the text by
  return text.size() > longest ? std::string(text.substr(0, longest)) + "..." : std::string(text);
}

std::string text(const Json& value, std::size_t most_bytes) {
  if (!value.is_string()) throw InputError("expected text");
  if (value.get_ref<const std::string&>().size() > most_bytes)
    throw InputError(fmt::format("expected at most {} bytes of text", most_bytes));
  return value.get<std::string>();
}

double pixel_size_mm(const Json& value) {
  constexpr double smallest_mm = 1e-3, largest_mm = 10;  // refuses a size in metres or micrometres
  return number_within(value, smallest_mm, largest_mm);
}

float wavelength(const Json& value) {
  constexpr double shortest_angstrom = 0.01, longest_angstrom = 20;  // refuses metres, or an energy in eV
  return static_cast<float>(number_within(value, shortest_angstrom, longest_angstrom));
}

Vec3 vector(const Json& value) {
  const std::vector<double> v = numbers(value, 3);
  return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
}

Vec3 direction(const Json& value) {
  constexpr float zero_length = 1e-6F;
  if (norm(vector(value)) < zero_length) throw InputError("a direction cannot be zero");
  return unit(vector(value));
}

DetectorPose pose(const Json& value) {
  if (!value.is_object()) {
    const std::vector<double> v = numbers(value, 9);
    return pose(
        {{"origin_mm", {v[0], v[1], v[2]}}, {"fast", {v[3], v[4], v[5]}}, {"slow", {v[6], v[7], v[8]}}});
  }
  const DetectorPose read{read_field(value, "origin_mm", vector), read_field(value, "fast", direction),
                          read_field(value, "slow", direction)};
  constexpr float largest_cosine = 1e-3F;  // 0.06°, which allows for vectors typed with few decimals
  if (std::fabs(dot(read.fast, read.slow)) > largest_cosine)
    throw InputError("fast and slow must be at right angles");
  return read;
}

}  // namespace braggd::json_values
