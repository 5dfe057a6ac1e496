// A simulated series, and the true values from which it is made. A frame depends only on the recipe and on
// the frame's number.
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

  /// The A matrix of the frame's crystal at rotation angle 0, or nothing for a blank frame. In a grid scan,
  /// `number` counts lumps instead of frames.
  [[nodiscard]] std::optional<Mat3> a_matrix(std::int64_t number) const;

  /// The frame's spots with their expected counts. Each crystal's spots are sorted by index.
  [[nodiscard]] std::vector<TrueSpot> spots(std::int64_t number) const;

  /// `frame` predicts the spots and then draws them. The two steps are public so that a caller can use other
  /// crystals or other spots than the recipe's.
  [[nodiscard]] std::vector<TrueSpot> spots_of(const Mat3& a_matrix, double start_rad) const;
  [[nodiscard]] Frame expose(std::int64_t number, std::span<const TrueSpot> spots) const;

 private:
  [[nodiscard]] std::vector<TrueSpot> spots_in_box(std::int64_t number) const;
  [[nodiscard]] std::vector<TrueSpot> ice_spots(std::int64_t number) const;
  /// Scales the spots' counts for the beam's flicker, radiation damage and absorption.
  void apply_scale_factors(std::span<TrueSpot> spots, const Mat3& a_matrix, std::int64_t number) const;

  Recipe recipe_;
  std::shared_ptr<Renderer> renderer_;
  Scene scene_;
  Geometry geometry_;
  SeriesHeader header_;
  TrueCrystal crystal_;
};

}  // namespace braggd
