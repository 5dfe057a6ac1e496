// The header of XDS's reflection files, whose lines begin with "!" and hold keywords with values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/results/observation.hpp"

namespace braggd {

/// Takes a number from the front of `text`, after any blanks. Empty if no finite number is there.
std::optional<double> take_xds_number(std::string_view& text);

class XdsHeader {
 public:
  void add_line(std::string_view line);

  /// The header of one of XSCALE's input sets, whose keywords override the common ones.
  [[nodiscard]] XdsHeader of_set(int set) const;

  /// A keyword's text without its blanks at either end. Empty if it is not there.
  [[nodiscard]] std::string_view text(const std::string& keyword) const;
  /// Empty unless the keyword has at least `count` plausible numbers.
  [[nodiscard]] std::vector<double> numbers(const std::string& keyword, std::size_t count) const;
  [[nodiscard]] std::optional<double> number(const std::string& keyword) const;
  [[nodiscard]] std::optional<Vec3> vector(const std::string& keyword) const;

  /// In NeXus's frame. What the header does not give is left at its default.
  [[nodiscard]] Geometry geometry() const;
  [[nodiscard]] Goniometer goniometer() const;
  /// The axes of the file's cell at rotation angle 0, in NeXus's frame, if the header gives them.
  [[nodiscard]] std::optional<Mat3> crystal_axes() const;

 private:
  using Keywords = std::map<std::string, std::string>;

  [[nodiscard]] std::optional<Vec3> direction(const std::string& keyword) const;

  Keywords common_;
  std::map<int, Keywords> by_set_;
};

}  // namespace braggd
