#include "daemon/http/router.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <map>
#include <string_view>

#include "daemon/http/web_files.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

std::string value_of(const std::map<std::string, std::string>& map, const char* key) {
  return map.contains(key) ? map.at(key) : "";
}

/// The regular expression for a path, which is written as in openapi.json.
std::regex pattern_of(std::string path) {
  boost::replace_all(path, ".", "\\.");
  for (const char* name : {"{id}", "{file}", "{name}"}) boost::replace_all(path, name, "([^/]+)");
  boost::replace_all(path, "{preview}", "(\\d{1,15})");
  return std::regex(path);
}

/// Compares in a time that does not depend on where the strings differ, so that timing reveals nothing.
bool is_same_secret(std::string_view given, std::string_view wanted) {
  std::size_t difference = given.size() ^ wanted.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ wanted[i % wanted.size()]);
  return difference == 0;
}

bool bears(Request request, const std::string& token) {
  return !token.empty() && is_same_secret(value_of(request.headers, "authorization"), "Bearer " + token);
}

HttpReply token_refusal() { return error_reply(401, "this needs the header Authorization: Bearer TOKEN"); }

/// Empty if the path does not match.
std::optional<std::vector<std::string>> names_in(const std::string& path, const std::regex& pattern) {
  constexpr std::size_t longest_path = 1024;  // above any route's; std::regex recurses on each character
  std::smatch match;
  if (path.size() > longest_path || !std::regex_match(path, match, pattern)) return std::nullopt;
  std::vector<std::string> names;
  for (std::size_t i = 1; i < match.size(); ++i) names.push_back(percent_decoded(match.str(i)));
  return names;
}

}  // namespace

HttpReply json_reply(const Json& json, unsigned status) {
  return {status, "application/json", to_text(json)};
}
HttpReply error_reply(unsigned status, const std::string& why) {
  return json_reply({{"error", why}}, status);
}

std::string text_in(Request request, const char* key) {
  return percent_decoded(value_of(request.query, key));
}

std::int64_t number_in(Request request, const char* key, std::int64_t otherwise, std::int64_t least,
                       std::int64_t most) {
  if (!request.query.contains(key)) return otherwise;
  const std::string& text = request.query.at(key);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least || number > most)
    throw InputError(std::string(key) + " must be a whole number from " + std::to_string(least) + " to " +
                     std::to_string(most));
  return number;
}

Router::Router(Tokens tokens) : tokens_(std::move(tokens)) {
  get("/", [](Request, Names) { return web_file("index.html"); });
  get("/web/{file}", [](Request, Names names) { return web_file(names[0]); });
  get("/api/v1/openapi.json", [](Request, Names) { return web_file("openapi.json"); });
}

void Router::get(const std::string& path, Handler handler, Bulk is_bulky) {
  routes_.push_back({"GET", pattern_of(path), std::move(handler), std::move(is_bulky)});
}

void Router::put(const std::string& path, Handler handler) {
  routes_.push_back({"PUT", pattern_of(path), std::move(handler)});
}

void Router::remove(const std::string& path, Handler handler) {
  routes_.push_back({"DELETE", pattern_of(path), std::move(handler), always});
}

/// The page itself, the description of the routes and the health say nothing of any sample.
std::optional<HttpReply> Router::refusal_to_read(Request request) const {
  const std::string& path = request.path;
  const bool is_open =
      path == "/" || path.starts_with("/web/") || path == "/api/v1/openapi.json" || path == "/healthz";
  if (is_open || tokens_.to_read.empty() || bears(request, tokens_.to_read) ||
      bears(request, tokens_.to_change))
    return std::nullopt;
  return token_refusal();
}

std::optional<HttpReply> Router::refusal_to_change(Request request) const {
  // In DNS rebinding, another site's name is made to resolve to loopback, so that its page seems to be
  // braggd's own. A page that reaches loopback must therefore use a loopback host name.
  static const std::regex local_host(R"((localhost|127\.[\d.]+|\[::1\])(:\d+)?)");
  constexpr std::size_t host_limit = 256;  // above any DNS name; std::regex recurses on each character
  const std::string host = value_of(request.headers, "host");
  const std::string origin = value_of(request.headers, "origin");
  const std::string site = value_of(request.headers, "sec-fetch-site");
  const bool is_own_page = (origin == "http://" + host || origin == "https://" + host) &&
                           host.size() < host_limit &&
                           (!request.to_loopback || std::regex_match(host, local_host));
  if ((!origin.empty() && !is_own_page) || site == "cross-site" || site == "same-site")
    return error_reply(403, "another site's page may not change anything");
  const std::string& token = tokens_.to_change.empty() ? tokens_.to_read : tokens_.to_change;
  if (!token.empty() && !bears(request, token)) return token_refusal();
  return std::nullopt;
}

bool Router::is_bulky(Request request) const try {
  return std::ranges::any_of(routes_, [&](const Route& route) {
    if (!route.is_bulky || route.method != request.method) return false;
    const auto names = names_in(request.path, route.path);
    return names && route.is_bulky(request, *names);
  });
} catch (const InputError&) {
  return false;
}

HttpReply Router::answer(Request request) const try {
  std::vector<std::string> other_methods;
  for (const Route& route : routes_) {
    const auto names = names_in(request.path, route.path);
    if (!names) continue;
    if (request.method != route.method) {
      other_methods.push_back(route.method);
      continue;
    }
    const std::optional<HttpReply> refusal =
        route.method == "GET" ? refusal_to_read(request) : refusal_to_change(request);
    return refusal ? *refusal : route.handler(request, *names);
  }
  if (!other_methods.empty())
    return error_reply(405, "this takes only " + boost::join(other_methods, " and "));
  return error_reply(404, "there is no such page; /api/v1/openapi.json lists them");
} catch (const InputError& error) {
  return error_reply(400, error.what());
} catch (const std::out_of_range& error) {
  return error_reply(404, error.what());
} catch (const std::exception& error) {
  return error_reply(500, error.what());
}

}  // namespace braggd
