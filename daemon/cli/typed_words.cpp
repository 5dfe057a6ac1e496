#include "daemon/cli/typed_words.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace braggd {
namespace {

bool takes_several_words(std::string_view word) {
  constexpr std::array options{"--cell",          "--space-group",    "--beam-centre",
                               "--rotation-axis", "--two-theta-axis", "--poni-rotations"};
  return std::ranges::count(options, word.substr(0, word.find('='))) > 0;
}

bool is_numbers(std::string_view word) {
  return word.find_first_not_of("0123456789+-., ") == std::string_view::npos &&
         word.find_first_of("0123456789,") != std::string_view::npos;
}

}  // namespace

std::vector<std::string> rejoin_values(std::span<const char* const> words) {
  std::vector<std::string> joined;
  for (std::size_t i = 0; i < words.size();) {
    std::string& word = joined.emplace_back(words[i++]);
    if (!takes_several_words(word)) continue;
    if (word.find('=') == std::string::npos && i < words.size()) word.append("=").append(words[i++]);
    while (i < words.size() && is_numbers(words[i])) word.append(" ").append(words[i++]);
  }
  return joined;
}

}  // namespace braggd
