#include "crystal/symmetry/patterson.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <optional>

#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

constexpr float full_turn = 2 * std::numbers::pi_v<float>;
/// Angstrom. Shorter vectors lie within a molecule, as between the turns of a helix or two heavy atoms.
constexpr double shortest_translation = 15;
/// Of the origin peak. The copies of a general vector in a group of high order are each as low as this.
constexpr double lowest_peak = 0.05;

struct PattersonTerm {
  Miller index;
  float excess{};  // the normalised intensity less its mean, which removes the origin peak
  float weight{};
};

/// The low-resolution reflections, where copies that differ a little still scatter alike.
std::vector<PattersonTerm> patterson_terms(std::span<const Normalised> reflections, const Mat3& a_matrix) {
  constexpr double finest = 3.5;        // angstrom
  constexpr double most_terms = 15000;  // in a hemisphere; bounds the size of the map
  constexpr float strongest = 10;       // mean intensities; no outlier may make a wave of its own
  // The molecular envelope dominates the reflections that are coarser than this, in angstrom.
  constexpr double coarsest = 12;
  const double to =
      std::min(1 / finest, std::cbrt(3 * most_terms * std::fabs(determinant(a_matrix)) / full_turn));
  const double from = std::min(1 / coarsest, to / 2);
  std::vector<PattersonTerm> terms;
  double sum = 0;
  double weights = 0;
  for (const Normalised& each : reflections) {
    if (each.inverse_d < from || each.inverse_d > to) continue;
    terms.push_back({each.index, std::min(each.value / each.expected, strongest),
                     1 / (1 + each.variance / square(each.expected))});
    sum += terms.back().weight * terms.back().excess;
    weights += terms.back().weight;
  }
  if (!(sum > 0)) return {};
  for (PattersonTerm& each : terms)
    each = {each.index, static_cast<float>(each.excess * weights / sum - 1),
            static_cast<float>(each.weight / weights)};
  return terms;
}

/// The Patterson function on a grid over the cell, as a fraction of the origin peak.
class PattersonMap {
 public:
  PattersonMap(std::span<const PattersonTerm> terms, const PointGroup& group) {
    // Friedel's law lets every term have h >= 0.
    const auto for_each_image = [&](auto visit) {
      for (const PattersonTerm& each : terms) {
        for (const Mat3& rotation : group) {
          const auto [h, k, l] = reindexed(each.index, rotation);
          visit(h < 0 ? Miller{-h, -k, -l} : Miller{h, k, l},
                each.weight * each.excess / static_cast<float>(group.size()));
        }
      }
    };
    Miller reach{1, 1, 1};
    for_each_image([&](Miller index, float) {
      reach = {std::max(reach.h, index.h), std::max(reach.k, std::abs(index.k)),
               std::max(reach.l, std::abs(index.l))};
    });
    // Three points to the shortest wave resolve a peak, and an even number puts halves on the grid.
    const auto points = [](int highest) { return 2 * divide_up(3 * highest, 2); };
    size_ = {points(reach.h), points(reach.k), points(reach.l)};
    values_.resize(static_cast<std::size_t>(reach.h + 1) * (2 * reach.k + 1) * (2 * reach.l + 1));
    for_each_image([&](Miller index, float value) {
      values_[((index.l + reach.l) * (2 * reach.k + 1) + index.k + reach.k) * (reach.h + 1) + index.h] +=
          value;
    });
    transform_slowest_axis(-reach.l, reach.l, size_.l);
    transform_slowest_axis(-reach.k, reach.k, size_.k);
    transform_slowest_axis(0, reach.h, size_.h);
  }

  /// The places of the local maxima above `least`, highest first, interpolated between the grid points.
  [[nodiscard]] std::vector<Vec3> maxima(double least) const {
    std::vector<std::pair<float, Vec3>> found;
    for (int i = 0; i < std::ssize(values_); ++i) {
      const float top = values_[i].real();
      if (top < least) continue;
      const int x = i % size_.h, y = i / size_.h % size_.k, z = i / size_.h / size_.k;
      const Vec3 before{at(x - 1, y, z), at(x, y - 1, z), at(x, y, z - 1)};
      const Vec3 after{at(x + 1, y, z), at(x, y + 1, z), at(x, y, z + 1)};
      if (std::max({before.x, before.y, before.z, after.x, after.y, after.z}) > top) continue;
      const auto vertex = [&](int point, float low, float high, int size) {
        const float curvature = 2 * top - low - high;
        return (static_cast<float>(point) + (curvature > 0 ? (high - low) / curvature / 2 : 0)) /
               static_cast<float>(size);
      };
      found.emplace_back(top,
                         Vec3{vertex(x, before.x, after.x, size_.h), vertex(y, before.y, after.y, size_.k),
                              vertex(z, before.z, after.z, size_.l)});
    }
    std::ranges::stable_sort(found, std::greater{}, &std::pair<float, Vec3>::first);
    std::vector<Vec3> places(found.size());
    std::ranges::transform(found, places.begin(), &std::pair<float, Vec3>::second);
    return places;
  }

 private:
  [[nodiscard]] float at(int x, int y, int z) const {
    const auto wrapped = [](int point, int size) { return (point + size) % size; };
    return values_[(wrapped(z, size_.l) * size_.k + wrapped(y, size_.k)) * size_.h + wrapped(x, size_.h)]
        .real();
  }

  /// Sums the waves along the slowest axis, which then becomes the fastest. The axes are so short that an FFT
  /// would save nothing.
  void transform_slowest_axis(int first, int last, int points) {
    const std::size_t rows = values_.size() / (last - first + 1);
    std::vector<std::complex<float>> sums(rows * points);
    std::vector<std::complex<float>> wave(points);
    for (int index = first; index <= last; ++index) {
      for (int point = 0; point < points; ++point)
        wave[point] = std::polar(
            1.0F, full_turn * static_cast<float>(index * point % points) / static_cast<float>(points));
      for (std::size_t row = 0; row < rows; ++row) {
        const std::complex<float> value = values_[(index - first) * rows + row];
        if (value == 0.0F) continue;
        // The product is written out, because the operator checks for infinities and cannot be vectorised.
        for (int point = 0; point < points; ++point)
          sums[row * points + point] += value.real() * wave[point] +
                                        value.imag() * std::complex(-wave[point].imag(), wave[point].real());
      }
    }
    values_ = std::move(sums);
  }

  Miller size_;
  std::vector<std::complex<float>> values_;  // with x fastest, once transformed
};

/// The distance in angstrom from a fractional vector to the nearest lattice point of a reduced cell.
double distance_from_lattice(Vec3 vector, const Mat3& axes) {
  const Vec3 near = vector - nearest_whole(vector);
  float shortest = norm(axes * near);
  for (int i = 0; i < 27; ++i)
    shortest = std::min(shortest, norm(axes * (near + to_vector({i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1}))));
  return shortest;
}

bool has_copy_at(const PattersonPeak& peak, Vec3 vector, const Mat3& axes) {
  constexpr double same_peak = 2;  // angstrom: the map does not resolve closer peaks
  return std::ranges::any_of(
      peak.copies, [&](Vec3 copy) { return distance_from_lattice(copy - vector, axes) < same_peak; });
}

/// The peak at a vector, if its waves are in the intensities beyond doubt.
std::optional<PattersonPeak> measure_peak(Vec3 vector, std::span<const PattersonTerm> terms, const Mat3& axes,
                                          const PointGroup& group) {
  constexpr double least_sigmas = 6;  // chance does not reach this at any of the map's points
  // Of the intensities that all the copies affect alike. A heavy atom's own vectors give less.
  constexpr double least_modulation = 0.2;
  PattersonPeak peak{.length = distance_from_lattice(vector, axes), .height = 1};
  for (const Mat3& rotation : group) {
    for (const Vec3 copy : {rotation * vector, -(rotation * vector)}) {
      if (!has_copy_at(peak, copy, axes)) peak.copies.push_back(copy);
    }
  }
  double sum = 0;
  double waves = 0;
  double chance_variance = 0;
  double scatter = 0;
  for (const PattersonTerm& each : terms) {
    const double wave = peak.modulation(each.index);
    sum += each.weight * each.excess * wave;
    waves += each.weight * square(wave);
    chance_variance += square(each.weight * wave);
    scatter += each.weight * square(each.excess);
  }
  peak.height = sum / waves;
  const double unexplained = std::max(scatter - sum * peak.height, 0.0);
  if (!(sum > least_sigmas * std::sqrt(chance_variance * unexplained)) || peak.height < lowest_peak ||
      peak.modulation({0, 0, 0}) < least_modulation)
    return std::nullopt;
  return peak;
}

}  // namespace

double PattersonPeak::modulation(Miller index) const {
  double sum = 0;
  for (const Vec3 copy : copies) sum += std::cos(full_turn * dot(copy, to_vector(index)));
  return height * sum;
}

std::vector<PattersonPeak> patterson_peaks(std::span<const Normalised> reflections, const Mat3& a_matrix,
                                           const PointGroup& group) {
  constexpr std::size_t fewest_terms = 100;  // with fewer, not even an exact translation is significant
  constexpr int most_misses = 4;  // noise is highest on symmetry elements, where it can top a true peak
  std::vector<PattersonTerm> terms = patterson_terms(reflections, a_matrix);
  if (terms.size() < fewest_terms) return {};
  const Mat3 axes = dual(a_matrix);
  std::vector<PattersonPeak> peaks;
  int misses = 0;
  for (const Vec3 vector : PattersonMap(terms, group).maxima(lowest_peak)) {
    if (distance_from_lattice(vector, axes) < shortest_translation ||
        std::ranges::any_of(peaks,
                            [&](const PattersonPeak& each) { return has_copy_at(each, vector, axes); }))
      continue;
    // Each peak is taken out before the next is judged, because incomplete data surround it with ripples.
    std::optional<PattersonPeak> peak = measure_peak(vector, terms, axes, group);
    if (!peak && ++misses == most_misses) break;
    if (!peak) continue;
    for (PattersonTerm& each : terms) each.excess -= static_cast<float>(peak->modulation(each.index));
    peaks.push_back(std::move(*peak));
  }
  std::ranges::stable_sort(peaks, std::greater{}, &PattersonPeak::height);
  return peaks;
}

}  // namespace braggd
