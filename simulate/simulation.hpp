// A synthetic series and its truth. Each frame depends on the recipe and its number alone.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/backend/renderer.hpp"
#include "model/experiment/detector_message.hpp"
#include "simulate/intensities.hpp"
#include "simulate/recipe.hpp"

namespace braggd {

struct TrueSpot {
  Miller index;
  PaintedSpot painted;
};

class Simulation final : public StoredSeries {
 public:
  /// Throws InputError.
  Simulation(Recipe recipe, std::shared_ptr<Renderer> renderer);

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }
  [[nodiscard]] Frame frame(std::int64_t number) const override;

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const TrueCrystal& crystal() const { return crystal_; }

  /// a*, b*, c* of the frame's crystal at rotation angle 0; empty for a blank frame.
  [[nodiscard]] std::optional<Mat3> a_matrix(std::int64_t number) const;

  /// The frame's spots with their expected counts, by index.
  [[nodiscard]] std::vector<TrueSpot> spots(std::int64_t number) const;

  /// The two steps of a frame, for other crystals and other spots than the recipe's.
  [[nodiscard]] std::vector<TrueSpot> spots_of(const Mat3& a_matrix, double start_rad) const;
  [[nodiscard]] Frame expose(std::int64_t number, std::span<const TrueSpot> spots) const;

 private:
  [[nodiscard]] std::vector<TrueSpot> spots_in_box(std::int64_t number) const;
  [[nodiscard]] std::vector<TrueSpot> ice_spots(std::int64_t number) const;
  /// By the beam's flicker, radiation damage and absorption.
  void weaken(std::span<TrueSpot> spots, const Mat3& a_matrix, std::int64_t number) const;

  Recipe recipe_;
  std::shared_ptr<Renderer> renderer_;
  Scene scene_;
  Geometry geometry_;
  SeriesHeader header_;
  TrueCrystal crystal_;
};

}  // namespace braggd
