#include "ingest/nearest_name.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace braggd {

std::size_t edit_distance(std::string_view typed, std::string_view name) {
  constexpr std::size_t most_letters = 64;  // longer than any name; bounds the work
  std::vector<std::size_t> row(name.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : typed.substr(0, most_letters)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == name[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string nearest_name(std::string_view typed, const std::vector<std::string>& names) {
  // A name that contains the typed text is preferred, however many more letters it has.
  constexpr std::size_t shortest_fragment = 4;  // fewer letters match too many names by chance
  return std::ranges::min(names, {}, [&](const std::string& name) {
    return std::pair(typed.size() < shortest_fragment || name.find(typed) == std::string::npos,
                     edit_distance(typed, name));
  });
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& names,
                       const std::string& prefix) {
  // A word with more wrong letters than one in three is another word.
  constexpr std::size_t letters_for_a_slip = 3;
  const std::string name = nearest_name(typed, names);
  const bool is_near = edit_distance(typed, name) * letters_for_a_slip <= typed.size() ||
                       name.find(typed) != std::string::npos || std::ranges::is_permutation(typed, name);
  return is_near ? "; did you mean " + prefix + name + "?" : "";
}

}  // namespace braggd
