// Which version made a file, from what, and with which settings.
#pragma once

#include <string>
#include <vector>

#include "model/results/series.hpp"
#include "support/json.hpp"

namespace braggd {

struct Provenance {
  std::vector<std::string> files;  // the input; empty for a stream
  std::string stream;              // which series of a detector's stream it was
  Json settings = Json::object();

  /// The input in a few words. A long list of files is given by its ends.
  [[nodiscard]] std::string source() const;
  /// The version, and then the input and the settings, as lines of ASCII no longer than `width`.
  [[nodiscard]] std::vector<std::string> lines(std::size_t width) const;
};

Provenance provenance_of(const SeriesInfo& series);

/// Replaces the control characters, such as a newline, that would break a file's lines.
std::string printable(std::string text);

}  // namespace braggd
