// What the HTML files share. Each file is whole in itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/markup.hpp"

namespace braggd {

/// Rows of cells, each of which is markup already.
using HtmlRows = std::vector<std::vector<std::string>>;

std::string html_figure(const std::optional<double>& value, int decimals, const char* unit = "");
/// A dash unless the value is a number.
std::string html_number(const Json& value, int decimals, double factor = 1);
/// Empty unless the value is a string.
std::string html_words(const Json& value);
/// With no headings, it is a table of facts.
std::string html_table(const std::vector<std::string>& headings, const HtmlRows& rows);
/// The title and the body are markup already.
std::string html_page(const std::string& title, const std::string& body);

}  // namespace braggd
