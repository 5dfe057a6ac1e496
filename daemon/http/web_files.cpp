#include "daemon/http/web_files.hpp"

#include <filesystem>

namespace braggd {

HttpReply web_file(const std::string& name) {
  using namespace std::string_view_literals;
  static const std::map<std::string, std::string_view> files{
#include "web_files.inc"  // made by CMake
  };
  static const std::map<std::string, std::string> types{{".html", "text/html"},
                                                        {".css", "text/css"},
                                                        {".js", "text/javascript"},
                                                        {".json", "application/json"}};
  if (!files.contains(name)) throw std::out_of_range("there is no such page");
  return {200, types.at(std::filesystem::path(name).extension()) + "; charset=utf-8",
          std::string(files.at(name))};
}

}  // namespace braggd
