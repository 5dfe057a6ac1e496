// The lines of a CrystFEL geometry file, sorted by what they describe, and readers of their values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/vector.hpp"

namespace braggd {

/// The keys and values of one panel, of one bad region, or of the whole file. Each reader throws InputError,
/// which names the owner and the key.
struct GeomFields {
  std::string name;
  std::map<std::string, std::string> values;

  [[nodiscard]] bool has(const std::string& key) const { return values.contains(key); }
  /// Empty if the key is absent.
  [[nodiscard]] std::string text(const std::string& key) const { return has(key) ? values.at(key) : ""; }

  /// A number, which one of the `units` may follow. It is multiplied by that unit's factor; the unit "" is
  /// the default.
  [[nodiscard]] double number(const std::string& key,
                              const std::map<std::string, double>& units = {{"", 1}}) const;
  /// Whether the value names a dataset, as in "/LCLS/photon_energy_eV eV".
  [[nodiscard]] bool is_path(const std::string& key) const { return text(key).starts_with('/'); }
  /// That dataset, and the factor of its unit.
  [[nodiscard]] std::pair<std::string, double> path(const std::string& key,
                                                    const std::map<std::string, double>& units) const;
  /// A position in the image.
  [[nodiscard]] int pixel(const std::string& key) const;
  /// Decimal or hexadecimal; 0 if the key is absent.
  [[nodiscard]] std::uint32_t bits(const std::string& key) const;
  /// As in "-0.0059x +0.9999y", or "-x".
  [[nodiscard]] Vec3 direction(const std::string& key) const;

  [[noreturn]] void refuse(const std::string& key, const std::string& why) const;
};

struct GeomFile {
  std::vector<GeomFields> panels;  // each has the file's own keys too, unless it overrides them
  std::vector<GeomFields> bad_regions;
  std::string other_lines;  // all but those that place the panels
};

/// Throws InputError.
GeomFile split_geom(std::string_view text);

}  // namespace braggd
