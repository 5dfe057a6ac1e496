#include "ingest/files/cif_columns.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <cstdlib>

namespace braggd {
namespace {

constexpr std::string_view cif_blanks = " \t\r\n";

/// The end of the token that begins at `start`: a comment, a text field, a quoted value or a word.
std::size_t end_of_token(std::string_view text, std::size_t start) {
  const char first = text[start];
  if (first == '#') return text.find('\n', start);
  if (first == ';' && (start == 0 || text[start - 1] == '\n'))
    return std::min(text.find("\n;", start), text.size()) + 2;
  std::size_t end = text.find_first_of(cif_blanks, start);
  if (first != '\'' && first != '"') return end;
  // A quote ends a value only before a blank, and no value runs on beyond its line.
  while (end < text.size() && text[end] != '\n' && (end == start + 1 || text[end - 1] != first))
    end = text.find_first_of(cif_blanks, end + 1);
  return end;
}

std::string cif_value(std::string_view token) {
  if (token == "." || token == "?") return "";
  const bool quoted = token.size() > 1 && (token.front() == '\'' || token.front() == '"');
  return std::string(quoted ? token.substr(1, token.size() - 2) : token);
}

}  // namespace

CifColumns::CifColumns(std::string_view text) {
  std::vector<std::string> tags;  // the current tag, or all the tags of the current loop
  std::size_t values = 0;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(cif_blanks, end)) != std::string_view::npos;) {
    end = std::min(end_of_token(text, start), text.size());
    const std::string_view token = text.substr(start, end - start);
    if (token.front() == '#') continue;
    if (token == "loop_" || (token.front() == '_' && values > 0)) {
      tags.clear();
      values = 0;
    }
    if (token.front() == '_') {
      tags.push_back(boost::to_lower_copy(std::string(token), std::locale::classic()));
    } else if (!tags.empty()) {
      columns_[tags[values++ % tags.size()]].push_back(cif_value(token));
    }
  }
}

std::size_t CifColumns::rows(const std::string& tag) const {
  return columns_.contains(tag) ? columns_.at(tag).size() : 0;
}

std::string CifColumns::text(const std::string& tag, std::size_t row) const {
  return row < rows(tag) ? columns_.at(tag)[row] : "";
}

double CifColumns::number(const std::string& tag, std::size_t row) const {
  constexpr double largest_value = 1e9;  // rejects NaN and garbage; a count below it fits in 32 bits
  const double value = std::strtod(text(tag, row).c_str(), nullptr);
  return std::fabs(value) < largest_value ? value : 0;
}

}  // namespace braggd
