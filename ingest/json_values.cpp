#include "ingest/json_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace braggd::json_values {
namespace {

std::vector<double> numbers_in_text(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == 'x'; }, ' ');
  std::istringstream stream(text);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return stream.eof() ? numbers : std::vector<double>{};
}

}  // namespace

bool is_shallow(int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) { return depth < 32; }

std::vector<double> numbers(const Json& value, std::size_t count) {
  std::vector<double> found;
  if (value.is_string()) {
    found = numbers_in_text(value.get<std::string>());
  } else if (!value.is_object() && std::ranges::all_of(value, &Json::is_number)) {
    for (const Json& each : value) found.push_back(each.get<double>());
  }
  if (found.size() != count ||
      !std::ranges::all_of(found, [](double each) { return std::fabs(each) < 1e12; })) {
    throw InputError(count == 1 ? "expected a number" : fmt::format("expected {} numbers", count));
  }
  return found;
}

double number_within(const Json& value, double lowest, double highest) {
  const double number = numbers(value, 1)[0];
  if (number < lowest || number > highest)
    throw InputError(fmt::format("expected a number from {} to {}", lowest, highest));
  return number;
}

int count(const Json& value) {
  const double number = number_within(value, 1, 1e6);
  if (number != std::floor(number)) throw InputError("expected a whole number");
  return static_cast<int>(number);
}

bool flag(const Json& value) {
  if (!value.is_boolean()) throw InputError("expected true or false");
  return value.get<bool>();
}

std::string text(const Json& value) {
  if (!value.is_string()) throw InputError("expected text");
  return value.get<std::string>();
}

float wavelength(const Json& value) { return static_cast<float>(number_within(value, 0.01, 20)); }

Vec3 vector(const Json& value) {
  const std::vector<double> v = numbers(value, 3);
  return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
}

Vec3 direction(const Json& value) {
  if (norm(vector(value)) < 1e-6F) throw InputError("a direction cannot be zero");
  return unit(vector(value));
}

DetectorPose pose(const Json& value) {
  const DetectorPose read{read_field(value, "origin_mm", vector), read_field(value, "fast", direction),
                          read_field(value, "slow", direction)};
  if (std::fabs(dot(read.fast, read.slow)) > 1e-3F) throw InputError("fast and slow must be at right angles");
  return read;
}

}  // namespace braggd::json_values
