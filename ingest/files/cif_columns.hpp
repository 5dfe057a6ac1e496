// A minimal CIF reader, for imgCIF headers.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace braggd {

/// A CIF block's values by tag, in or out of loops. It is lenient, since beamlines' templates are not always
/// valid.
class CifColumns {
 public:
  explicit CifColumns(std::string_view text);

  /// How many values a tag has. Here and below, `tag` must be in lower case.
  [[nodiscard]] std::size_t rows(const std::string& tag) const;
  /// Empty if the value is absent, or is CIF's `.` or `?`.
  [[nodiscard]] std::string text(const std::string& tag, std::size_t row = 0) const;
  /// Returns 0 unless the value is a plausible number.
  [[nodiscard]] double number(const std::string& tag, std::size_t row = 0) const;

 private:
  std::map<std::string, std::vector<std::string>> columns_;
};

}  // namespace braggd
