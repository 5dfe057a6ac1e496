#include "daemon/cli/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "support/errors.hpp"

namespace braggd {
namespace {

std::string as_typed(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  std::ostringstream typed;
  if (node.is_table()) {
    typed << toml::json_formatter(node);
  } else {
    node.visit([&](const auto& value) { typed << value; });
  }
  return typed.str();
}

}  // namespace

std::map<std::string, std::vector<std::string>> read_config_file(const std::filesystem::path& path) try {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw InputError("cannot read " + path.string() + "; check the path and the permissions of --config");
  std::map<std::string, std::vector<std::string>> options;
  for (const auto& [key, node] : toml::parse(file)) {
    if (node.is_table() && key != "wedges" && key != "detector_pose" && key != "metadata") {
      throw InputError(fmt::format(R"({}: '{}' is a table; write each key plainly, as in grid = "20x10")",
                                   path.string(), key.str()));
    }
    std::string name = "--" + std::string(key.str());
    std::ranges::replace(name, '_', '-');
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& each : *list) options[name].push_back(as_typed(each));
    } else {
      options[name].push_back(as_typed(node));
    }
  }
  return options;
} catch (const toml::parse_error& error) {
  throw InputError(fmt::format("{}:{}: {}; --config takes a file of lines such as output = \"results\"",
                               path.string(), error.source().begin.line, error.description()));
}

}  // namespace braggd
