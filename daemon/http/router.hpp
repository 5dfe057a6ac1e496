// Finds the route for a request, and checks that the client may use it. daemon/web/openapi.json describes the
// routes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "daemon/http/server.hpp"
#include "support/json.hpp"

namespace braggd {

/// What requests must bear. An empty token is not asked for.
struct Tokens {
  std::string to_change;  // it allows reading too
  std::string to_read;    // changes need it as well, if there is no other
};

class Router {
 public:
  /// `names` are the decoded texts that matched the path's placeholders, such as {id}.
  using Handler = std::function<HttpReply(const HttpRequest& request, const std::vector<std::string>& names)>;
  /// Whether a reply may run to megabytes, be slow to compute, or wait for a disk.
  using Bulk = std::function<bool(const HttpRequest& request, const std::vector<std::string>& names)>;

  /// The router begins with the routes of the web page's own files.
  explicit Router(Tokens tokens);

  void get(const std::string& path, Handler handler, Bulk is_bulky = {});
  void put(const std::string& path, Handler handler);
  void remove(const std::string& path, Handler handler);

  [[nodiscard]] HttpReply answer(const HttpRequest& request) const;
  [[nodiscard]] bool is_bulky(const HttpRequest& request) const;

  static bool always(const HttpRequest& /*request*/, const std::vector<std::string>& /*names*/) {
    return true;
  }

 private:
  struct Route {
    std::string method;
    std::regex path;
    Handler handler;
    Bulk is_bulky;
  };

  [[nodiscard]] std::optional<HttpReply> refusal_to_read(const HttpRequest& request) const;
  [[nodiscard]] std::optional<HttpReply> refusal_to_change(const HttpRequest& request) const;

  Tokens tokens_;
  std::vector<Route> routes_;
};

using Request = const HttpRequest&;
using Names = const std::vector<std::string>&;

HttpReply json_reply(const Json& json, unsigned status = 200);
HttpReply error_reply(unsigned status, const std::string& why);
/// A query's value, decoded; empty if it is absent.
std::string text_in(Request request, const char* key);
/// Throws InputError for a value that is no whole number within the limits.
std::int64_t number_in(Request request, const char* key, std::int64_t otherwise, std::int64_t least,
                       std::int64_t most);

}  // namespace braggd
