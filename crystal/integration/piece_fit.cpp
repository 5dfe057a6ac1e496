#include "crystal/integration/piece_fit.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "crystal/integration/shoebox_slice.hpp"
#include "crystal/integration/spot_shape.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// The least-squares equations of a rotation vector.
struct TurnEquations {
  Mat3 normal = identity() * (1 / square(widest_split_rad));  // a weak restraint on the step
  Vec3 gradient;

  [[nodiscard]] Vec3 step() const { return dual(normal) * gradient; }
};

/// The least-squares equation of the slide's share.
struct SlideEquation {
  float normal{}, gradient{};

  void add(Vec3 miss, PixelPosition slide, Covariance metric, float weight) {
    const PixelPosition pull{metric.xx * slide.x + metric.xy * slide.y,
                             metric.xy * slide.x + metric.yy * slide.y};
    normal += weight * (pull.x * slide.x + pull.y * slide.y);
    gradient += weight * (pull.x * miss.x + pull.y * miss.y);
  }
  [[nodiscard]] float improved(float share) const {
    // It restrains towards 1, which holds while the slides are too small to see.
    constexpr float restraint = 1 / square(0.5F);
    return std::clamp(share + (gradient + restraint * (1 - share)) / (normal + restraint), 0.0F, 1.0F);
  }
};

/// One piece's share of some counts, as sums about the piece's predicted position.
struct PieceMoments {
  float weight{};
  Vec3 miss;  // in x, y and frame
  Covariance on_detector;
  float in_frames{};

  void add(Vec3 at, float share) {
    weight += share;
    miss = miss + at * share;
    on_detector = {on_detector.xx + share * at.x * at.x, on_detector.xy + share * at.x * at.y,
                   on_detector.yy + share * at.y * at.y};
    in_frames += share * square(at.z);
  }
};

/// Four points that have a spot's centroid and second moments, so that a spot can be shared between pieces.
std::array<PixelPosition, 4> sigma_points(const RockingCurve::Part& part) {
  constexpr float least_variance = 0.01F;  // square pixels; a weak spot's moments can even be negative
  const float xx = std::max(part.moments.xx, least_variance);
  const float yy = std::max(part.moments.yy, least_variance);
  const float slope = std::clamp(part.moments.xy / xx, -std::sqrt(yy / xx), std::sqrt(yy / xx));
  const float dx = std::sqrt(2 * xx);
  const float dy = std::sqrt(2 * std::max(yy - square(slope) * xx, 0.0F));
  const auto [x, y] = part.centre;
  return {{{x + dx, y + slope * dx}, {x - dx, y - slope * dx}, {x, y + dy}, {x, y - dy}}};
}

class PieceMixture {
 public:
  /// With a `second_share` of 0, the one piece stays on the tracked lattice.
  PieceMixture(std::span<const SectorCurves> sectors, const SpotWidths& widths)
      : sectors_(sectors.begin(), sectors.end()), widths_(widths) {
    for (const SectorCurves& sector : sectors) offsets_.push_back(is_split() ? sector.offset_rad : Vec3{});
  }

  /// Starts two wide pieces on either side of the tracked lattice, so that each can reach far for its spots.
  void start_split_along(Vec3 direction) {
    constexpr float start_rad = widest_split_rad / 4;
    widths_.second_share = 0.5F;
    widths_.split_rad = direction * start_rad;
    widths_.mosaic_rad = std::max(widths_.mosaic_rad, start_rad);
    widths_.shape.tangential = std::max(widths_.shape.tangential, square(start_rad));
    std::ranges::fill(offsets_, -widths_.split_rad / 2);
  }

  void run(int rounds) {
    for (int round = 0; round < rounds; ++round) step();
  }

  /// The log likelihood for one reflection's worth of counts.
  [[nodiscard]] double likelihood() const { return likelihood_ / static_cast<double>(std::max(curves_, 1)); }
  [[nodiscard]] int curves() const { return curves_; }
  [[nodiscard]] const SpotWidths& widths() const { return widths_; }

  /// Stores the sectors with their offsets and strays, and returns the widths with the larger piece first.
  SpotWidths commit(std::span<SectorCurves> sectors) && {
    std::ranges::move(sectors_, sectors.begin());
    const bool swaps = widths_.second_share > 0.5F;
    for (std::size_t i = 0; i < sectors_.size(); ++i)
      sectors[i].offset_rad = swaps ? offsets_[i] + widths_.split_rad : offsets_[i];
    if (swaps) {
      widths_.second_share = 1 - widths_.second_share;
      widths_.split_rad = -widths_.split_rad;
    }
    return widths_;
  }

 private:
  /// The Gaussian of one reflection. A frame's width adds to the rocking curve's.
  struct Gaussian {
    Covariance inverse_shape;
    float frame_variance{}, peak{};
  };

  struct Sums {
    std::vector<ShapeSample> shapes;
    std::array<float, 2> weights{};
    float frames_observed{}, frames_expected{};  // for the width in rotation
    TurnEquations split;
  };

  [[nodiscard]] bool is_split() const { return widths_.second_share > 0; }

  [[nodiscard]] float rocking_variance(const Crossing& crossing) const {
    return square(widths_.sigma_frames(crossing)) *
           (1 + widths_.tail_share * (square(rocking_tail_width) - 1));
  }

  [[nodiscard]] Gaussian gaussian_of(const Crossing& crossing) const {
    const Covariance shape = shape_at(widths_.shape, crossing.place);
    const float frame_variance = rocking_variance(crossing) + 1.0F / 12;
    constexpr float two_pi = 2 * std::numbers::pi_v<float>;
    return {inverse(shape), frame_variance,
            1 / (two_pi * std::sqrt(two_pi * determinant(shape) * frame_variance))};
  }

  /// Where a piece lies on one frame.
  struct PieceOnFrame {
    Vec3 centre;          // x, y, and the frame position counted from that frame's middle
    PixelPosition slide;  // the part of x and y that is due to the slide, if its share were 1
  };

  [[nodiscard]] PieceOnFrame piece_on_frame(const RockingCurve& curve, Vec3 shift, int frame) const {
    const float centre_frame = static_cast<float>(curve.crossing.frame) + shift.z;
    const PixelPosition slide =
        slide_on_frame(curve.slide_px, centre_frame, widths_.sigma_frames(curve.crossing), frame);
    const PixelPosition slid = widths_.learnt_slide(slide);
    return {{curve.crossing.centre.x + shift.x + slid.x, curve.crossing.centre.y + shift.y + slid.y,
             centre_frame - static_cast<float>(frame) - 0.5F},
            slide};
  }

  /// The expectation step: divides a curve's counts among the pieces and the strays.
  std::array<PieceMoments, 2> share_out(RockingCurve& curve, Vec3 offset_rad, const Gaussian& gaussian) {
    // A tenth of the counts are strays, anywhere within some 100 pixels and the widest split's frames.
    const float stray_density = 1e-3F / (1 + 2 * widest_split_rad * norm(curve.response.frames));
    const std::array shifts{curve.response.to(offset_rad), curve.response.to(offset_rad + widths_.split_rad)};
    const std::array shares{1 - widths_.second_share, widths_.second_share};
    std::array<PieceMoments, 2> pieces{};
    for (RockingCurve::Part& part : curve.parts) {
      const std::array placed{piece_on_frame(curve, shifts[0], part.frame),
                              piece_on_frame(curve, shifts[1], part.frame)};
      const std::array centres{placed[0].centre, placed[1].centre};
      const float weight = part.counts / curve.total / 4;
      float strays = 0;
      for (const PixelPosition point : sigma_points(part)) {
        const Vec3 at{point.x, point.y, 0};
        const auto density_of = [&](int piece) {
          const Vec3 miss = at - centres.at(piece);
          return shares.at(piece) * gaussian.peak *
                 std::exp(-(quadratic(gaussian.inverse_shape, miss.x, miss.y) +
                            square(miss.z) / gaussian.frame_variance) /
                          2);
        };
        const std::array densities{density_of(0), is_split() ? density_of(1) : 0};
        const float density = densities[0] + densities[1] + stray_density;
        for (const int piece : {0, 1}) {
          const float share = weight * densities.at(piece) / density;
          pieces.at(piece).add(at - centres.at(piece), share);
          slides_.add(at - centres.at(piece), placed.at(piece).slide, gaussian.inverse_shape, share);
        }
        likelihood_ += weight * std::log(density);
        strays += stray_density / density / 4;
      }
      // The rocking curve's tails are judged later, so only a spot in the wrong place is a stray.
      part.is_stray = strays > 0.5F && std::ranges::all_of(centres, [&](Vec3 centre) {
                        constexpr float furthest_sigmas = 3;
                        return quadratic(gaussian.inverse_shape, part.centre.x - centre.x,
                                         part.centre.y - centre.y) > square(furthest_sigmas);
                      });
    }
    return pieces;
  }

  void add_turn(TurnEquations& equations, const RockingCurve& curve, const Gaussian& gaussian,
                const PieceMoments& piece) const {
    // On a given frame, a later piece has slid less far.
    TurnResponse response = curve.response;
    const PixelPosition slide_px = widths_.learnt_slide(curve.slide_px);
    response.x_px = response.x_px - response.frames * slide_px.x;
    response.y_px = response.y_px - response.frames * slide_px.y;
    const Covariance& metric = gaussian.inverse_shape;
    const Vec3 by_x = response.x_px * metric.xx + response.y_px * metric.xy;
    const Vec3 by_y = response.x_px * metric.xy + response.y_px * metric.yy;
    const Vec3 by_frame = response.frames / gaussian.frame_variance;
    equations.normal = equations.normal + (outer(by_x, response.x_px) + outer(by_y, response.y_px) +
                                           outer(by_frame, response.frames)) *
                                              piece.weight;
    equations.gradient =
        equations.gradient + by_x * piece.miss.x + by_y * piece.miss.y + by_frame * piece.miss.z;
  }

  /// Adds a sector to the sums, and moves its first piece.
  void take_sector(std::size_t sector, Sums& sums) {
    std::array<TurnEquations, 2> turns{};
    for (RockingCurve& curve : sectors_[sector].curves) {
      const Gaussian gaussian = gaussian_of(curve.crossing);
      const std::array<PieceMoments, 2> pieces = share_out(curve, offsets_[sector], gaussian);
      const float weight = pieces[0].weight + pieces[1].weight;
      ++curves_;
      if (!(weight > 0)) continue;
      const auto mean = [&](float Covariance::*part) {
        return (pieces[0].on_detector.*part + pieces[1].on_detector.*part) / weight;
      };
      sums.shapes.push_back({{mean(&Covariance::xx), mean(&Covariance::xy), mean(&Covariance::yy)},
                             curve.crossing.place,
                             weight});
      if (!is_split()) continue;
      const float rocking_share = rocking_variance(curve.crossing) / gaussian.frame_variance;
      for (const int piece : {0, 1}) {
        sums.weights.at(piece) += pieces.at(piece).weight;
        sums.frames_observed += rocking_share * pieces.at(piece).in_frames / gaussian.frame_variance;
        sums.frames_expected += rocking_share * pieces.at(piece).weight;
        add_turn(turns.at(piece), curve, gaussian, pieces.at(piece));
      }
    }
    const Vec3 step = turns[0].step();
    offsets_[sector] = offsets_[sector] + step;
    sums.split = {sums.split.normal + turns[1].normal,
                  sums.split.gradient + turns[1].gradient - turns[1].normal * step};
  }

  void step() {
    constexpr float least_share = 0.01F;  // keeps both pieces in the mixture
    Sums sums;
    likelihood_ = curves_ = 0;
    slides_ = {};
    for (std::size_t sector = 0; sector < sectors_.size(); ++sector) take_sector(sector, sums);
    if (!sums.shapes.empty()) widths_.shape = improved_shape(widths_.shape, sums.shapes);
    widths_.slide_share = slides_.improved(widths_.slide_share);
    if (!(sums.frames_expected > 0)) return;
    widths_.split_rad = widths_.split_rad + sums.split.step();
    widths_.second_share =
        std::clamp(sums.weights[1] / (sums.weights[0] + sums.weights[1]), least_share, 1 - least_share);
    widths_.mosaic_rad *= std::sqrt(sums.frames_observed / sums.frames_expected);
  }

  std::vector<SectorCurves> sectors_;  // a copy, so that several mixtures can be fitted at once
  SpotWidths widths_;
  std::vector<Vec3> offsets_;  // by sector
  SlideEquation slides_;
  double likelihood_{};
  int curves_{};
};

/// A second piece must be large enough to be told from strays, and too near to be a lattice of its own.
bool is_plausible_split(const SpotWidths& widths) {
  constexpr float least_share = 0.08F;
  return std::min(widths.second_share, 1 - widths.second_share) > least_share &&
         norm(widths.split_rad) < widest_split_rad;
}

SpotWidths as_one_piece(SpotWidths widths) {
  widths.second_share = 0;
  widths.split_rad = {};
  return widths;
}

}  // namespace

void refine_pieces(std::span<SectorCurves> sectors, SpotWidths& widths) {
  // Empirical: the fit carries on from the previous sector's, but two pieces must also find a new offset.
  constexpr int rounds_for_one = 2;
  constexpr int rounds_for_two = 6;
  PieceMixture mixture(sectors, widths);
  mixture.run(widths.second_share > 0 ? rounds_for_two : rounds_for_one);
  const float mosaic_rad = widths.mosaic_rad;  // the fit of the rocking curve has a better value
  widths = std::move(mixture).commit(sectors);
  widths.mosaic_rad = mosaic_rad;
  if (widths.second_share == 0 || is_plausible_split(widths)) return;
  widths = as_one_piece(widths);
  refine_pieces(sectors, widths);
}

void search_for_split(std::span<SectorCurves> sectors, SpotWidths& widths) {
  constexpr int first_rounds = 8;  // enough to tell which start is best
  constexpr int final_rounds = 12;
  // The gain in log likelihood must be worth the wider shoeboxes, and far more than chance gives.
  constexpr double least_gain = 0.06;
  constexpr double least_total_gain = 12;
  std::vector<PieceMixture> mixtures{{sectors, as_one_piece(widths)}};
  if (widths.second_share > 0) mixtures.emplace_back(sectors, widths);
  for (const Vec3 direction : {Vec3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}})
    mixtures.emplace_back(sectors, widths).start_split_along(direction);
  for_each_index(mixtures.size(), [&](std::size_t i) { mixtures[i].run(first_rounds); });
  PieceMixture& whole = mixtures.front();
  PieceMixture& best =
      *std::ranges::max_element(std::span(mixtures).subspan(1), {}, &PieceMixture::likelihood);
  best.run(final_rounds);
  const double gain = best.likelihood() - whole.likelihood();
  const bool is_split =
      is_plausible_split(best.widths()) && gain > least_gain && gain * best.curves() > least_total_gain;
  widths = std::move(is_split ? best : whole).commit(sectors);
}

}  // namespace braggd
