// Alternately fitting each frame to the merged intensities and merging again converges slowly where few
// reflections link the frames. That step therefore only preconditions a quasi-Newton search (L-BFGS), which
// recomputes the merged intensities at every point.
#include "crystal/scaling/scale_fit.hpp"

#include "crystal/scaling/error_model.hpp"
#include "crystal/scaling/restraints.hpp"

#include <map>

namespace braggd {
namespace {

struct SearchPoint {
  Eigen::VectorXd values, neg_gradient;
  double misfit{};
};

/// One pair of L-BFGS's history: the step s, and the change y in the gradient.
struct SearchStep {
  Eigen::VectorXd displacement, gradient_change;
};

class ScaleSearch {
 public:
  ScaleSearch(const ScalingProblem& problem, std::span<const int> frame_counts,
              std::span<const int> surface_owners, ScaleFitter& fitter)
      : problem_(problem), fitter_(fitter) {
    Eigen::Index frames = 0, values = 0;
    for (const int count : frame_counts) {
      const int owner = surface_owners[sweeps_.size()];
      const bool owns_surface = owner == std::ssize(sweeps_);
      sweeps_.push_back({frames, count, values,
                         owns_surface ? values + 2 * count : sweeps_[owner].surface_start, owns_surface});
      frames += count;
      values += 2 * count + (owns_surface ? surface_terms : 0);
    }
    point_.values = Eigen::VectorXd::Zero(values);
    fitter_.load(problem);
  }

  /// A surface can mimic much of what the frames' scales do. It is therefore held flat in the first round, so
  /// that it takes on only what those scales leave.
  void run_round(const ErrorModel& errors, bool is_first) {
    constexpr int most_steps = 15;  // empirical: bounds the time, and the next round resumes the search
    const std::span<const FrameSums> sums = fitter_.evaluate(parameters(point_.values), &errors);
    for (SweepPart& sweep : sweeps_)
      sweep.walk.adapt(sums.subspan(sweep.first_frame, sweep.frames), sweep.frame_values(point_.values));
    point_ = point_from(point_.values, sums);
    if (!problem_.harmonics.empty() && !is_first) adapt_surfaces();
    history_.clear();
    for (int step = 0; step < most_steps && take_step();) ++step;
  }

  [[nodiscard]] ScaleParameters parameters() const { return parameters(point_.values); }

 private:
  /// One sweep's part of the parameter vector, from `start`: two values for each frame, and then the surface,
  /// unless it shares an earlier sweep's.
  struct SweepPart {
    Eigen::Index first_frame{}, frames{}, start{}, surface_start{};
    bool owns_surface{};
    FrameRestraint walk;
    SurfaceRestraint surface;

    template <class Vector>
    [[nodiscard]] auto frame_values(Vector& all) const -> decltype(all.segment(0, 0)) {
      return all.segment(start, 2 * frames);
    }
    template <class Vector>
    [[nodiscard]] auto surface_values(Vector& all) const -> decltype(all.segment(0, 0)) {
      return all.segment(surface_start, surface_terms);
    }
  };

  [[nodiscard]] ScaleParameters parameters(const Eigen::VectorXd& values) const {
    ScaleParameters parameters;
    for (const SweepPart& sweep : sweeps_) {
      const Eigen::VectorXf own = sweep.frame_values(values).cast<float>();
      for (Eigen::Index i = 0; i < own.size(); i += 2) parameters.frames.push_back({own[i], own[i + 1]});
      Eigen::Map<Eigen::VectorXf>(parameters.surfaces.emplace_back().data(), surface_terms) =
          sweep.surface_values(values).cast<float>();
    }
    return parameters;
  }

  [[nodiscard]] SearchPoint point_from(const Eigen::VectorXd& values, std::span<const FrameSums> sums) const {
    SearchPoint point{values, Eigen::VectorXd(values.size())};
    for (const SweepPart& sweep : sweeps_) {
      sweep.frame_values(point.neg_gradient) = -sweep.walk.gradient(sweep.frame_values(values));
      if (sweep.owns_surface)
        sweep.surface_values(point.neg_gradient) = -sweep.surface.gradient(sweep.surface_values(values));
    }
    // So far the gradient is the restraints' alone. They are quadratic, so this is their penalty.
    point.misfit = -point.neg_gradient.dot(values) / 2;
    for (const SweepPart& sweep : sweeps_) {
      for (Eigen::Index i = 0; i < sweep.frames; ++i) {
        const FrameSums& frame = sums[sweep.first_frame + i];
        point.misfit += frame.misfit;
        point.neg_gradient.segment<2>(sweep.start + 2 * i) +=
            Eigen::Vector2d{frame.neg_gradient.log_scale, frame.neg_gradient.b_factor};
        sweep.surface_values(point.neg_gradient) +=
            Eigen::Map<const Eigen::VectorXf>(frame.surface_neg_gradient.data(), surface_terms)
                .cast<double>();
      }
    }
    return point;
  }

  /// A surface's curvature only steers the search, so a sample of the observations is enough for it.
  void adapt_surfaces() {
    constexpr int sampled = 3000;  // observations per sweep: about 60 for each coefficient
    const std::span<const ObservationTerm> terms = fitter_.terms();
    std::map<Eigen::Index, Eigen::MatrixXd> curvatures;  // by the surface's place in the parameter vector
    for (const SweepPart& sweep : sweeps_) {
      const int first = problem_.frame_starts[sweep.first_frame];
      const int end = problem_.frame_starts[sweep.first_frame + sweep.frames];
      const int stride = (end - first) / sampled + 1;
      Eigen::MatrixXd& curvature = curvatures[sweep.surface_start];
      if (sweep.owns_surface) curvature.setZero(surface_terms, surface_terms);
      for (int place = first; place < end; place += stride) {
        const int i = problem_.by_frame[place];
        const Eigen::VectorXd harmonics =
            Eigen::Map<const Eigen::VectorXf>(problem_.harmonics[i].data(), surface_terms).cast<double>();
        curvature.noalias() +=
            (static_cast<double>(stride) * terms[i].curvature * harmonics) * harmonics.transpose();
      }
    }
    for (SweepPart& sweep : sweeps_) {
      if (sweep.owns_surface)
        sweep.surface.adapt(curvatures[sweep.surface_start], sweep.surface_values(point_.values));
    }
    point_ = evaluate(point_.values);
  }

  SearchPoint evaluate(const Eigen::VectorXd& values) {
    return point_from(values, fitter_.evaluate(parameters(values), /*reweigh=*/nullptr));
  }

  /// L-BFGS's two-loop recursion, with the restraints' Newton steps as the initial inverse Hessian.
  [[nodiscard]] Eigen::VectorXd direction() const {
    Eigen::VectorXd neg_gradient = point_.neg_gradient;
    std::vector<double> alphas;
    for (std::size_t i = history_.size(); i > 0; --i) {
      const SearchStep& each = history_[i - 1];
      alphas.push_back(each.displacement.dot(neg_gradient) / each.displacement.dot(each.gradient_change));
      neg_gradient -= alphas.back() * each.gradient_change;
    }
    Eigen::VectorXd step(neg_gradient.size());
    for (const SweepPart& sweep : sweeps_) {
      sweep.frame_values(step) = sweep.walk.step_for(sweep.frame_values(neg_gradient));
      if (sweep.owns_surface)
        sweep.surface_values(step) = sweep.surface.step_for(sweep.surface_values(neg_gradient));
    }
    for (const SearchStep& each : history_) {
      step += (alphas.back() - each.gradient_change.dot(step) / each.displacement.dot(each.gradient_change)) *
              each.displacement;
      alphas.pop_back();
    }
    return step;
  }

  /// Takes one step, halving it until the misfit falls. Returns false once there is nothing more to gain.
  bool take_step() {
    constexpr int most_halvings = 5;  // each costs a pass over the observations
    // A gain is negligible if it is statistically insignificant, or lost in the rounding of float sums.
    constexpr double insignificant_gain = 0.5;  // in the misfit, which is half of chi squared
    constexpr double relative_rounding = 2e-5;
    const double negligible = insignificant_gain + relative_rounding * point_.misfit;
    Eigen::VectorXd step = direction();
    for (int halving = 0; halving < most_halvings && step.dot(point_.neg_gradient) > negligible;
         ++halving, step /= 2) {
      SearchPoint next = evaluate(point_.values + step);
      if (!(next.misfit < point_.misfit)) continue;
      if (SearchStep taken{step, point_.neg_gradient - next.neg_gradient};
          taken.displacement.dot(taken.gradient_change) > 0)
        history_.push_back(std::move(taken));
      point_ = std::move(next);
      return true;
    }
    return false;
  }

  const ScalingProblem& problem_;
  ScaleFitter& fitter_;
  std::vector<SweepPart> sweeps_;
  SearchPoint point_;
  std::vector<SearchStep> history_;
};

}  // namespace

ScaleFit fit_scales(const ScalingProblem& problem, std::span<const int> frame_counts,
                    std::span<const int> surface_owners, int rounds, ScaleFitter& fitter) {
  // Unscaled observations are given an error of 20 %, so that differences in scale do not look like outliers.
  constexpr ErrorModel before_scaling{.systematic = 0.04F};
  ScaleSearch search(problem, frame_counts, surface_owners, fitter);
  if (problem.observations.empty()) return {search.parameters()};
  ErrorModel errors;
  for (int round = 0; round < rounds; ++round) {
    search.run_round(round == 0 ? before_scaling : errors, /*is_first=*/round == 0);
    // The fitter's terms are those of the last step that was tried, which may have been refused.
    fitter.evaluate(search.parameters(), /*reweigh=*/nullptr);
    errors = fit_error_model(problem, fitter.terms(), errors);
  }
  return {search.parameters(), errors};
}

}  // namespace braggd
