// Text for HTML, SVG and XML.
#pragma once

#include <string>
#include <string_view>

#include "output/provenance.hpp"
#include "support/json.hpp"

namespace braggd {

/// Any bytes as valid UTF-8 that markup reads as plain text. Names and tags come from detectors and users.
inline std::string escaped(const std::string& text) {
  const std::string valid = Json::parse(to_text(Json(printable(text))));
  std::string safe;
  for (const char letter : valid) {
    switch (letter) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += letter;
    }
  }
  return safe;
}

/// `content` is markup already.
inline std::string in_tag(const std::string& tag, const std::string& content) {
  return "<" + tag + ">" + content + "</" + tag.substr(0, tag.find(' ')) + ">";
}

}  // namespace braggd
