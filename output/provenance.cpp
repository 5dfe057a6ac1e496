#include "output/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "output/messages.hpp"

namespace braggd {

std::string Provenance::source() const {
  constexpr std::size_t most_named = 8;
  if (files.empty()) return stream;
  if (files.size() <= most_named) return fmt::to_string(fmt::join(files, ", "));
  return fmt::format("{} files, {} to {}", files.size(), files.front(), files.back());
}

std::vector<std::string> Provenance::lines(std::size_t width) const {
  std::vector<std::string> lines{"Made by braggd " BRAGGD_VERSION};
  for (std::string text : {"From: " + source(), "Settings: " + to_text(settings)}) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    // Further lines are indented, so that none can begin with a word that means something to a reader.
    lines.push_back(text.substr(0, width));
    for (std::size_t next = width; next < text.size(); next += width - 1)
      lines.push_back(' ' + text.substr(next, width - 1));
  }
  return lines;
}

Provenance provenance_of(const SeriesInfo& series) {
  Provenance provenance{.stream = "the stream of series " + series.id,
                        .settings = start_fields(series, std::nullopt)["settings"]};
  if (series.settings.image_file) {
    provenance.files = {*series.settings.image_file};
  } else if (series.settings.image_files) {
    for (const ImageFile& file : *series.settings.image_files) provenance.files.push_back(file.path);
  }
  return provenance;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

}  // namespace braggd
