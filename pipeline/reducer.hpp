// What makes merged data of a series' frames. It is called under the pipeline's lock, and does its work in
// tasks.
#pragma once

#include "pipeline/series_context.hpp"
#include "pipeline/series_model.hpp"
#include "pipeline/task.hpp"

namespace braggd {

enum class SeriesPhase { open, closed, learnt };

class Reducer : public Interface {
 public:
  /// Takes its part of each of the model's updates.
  virtual void take(ModelUpdate& update) = 0;
  /// Once the series is `learnt`, no more updates come.
  virtual void take_tasks(Tasks& tasks, SeriesPhase phase) = 0;
  [[nodiscard]] virtual Reduction reduction() const = 0;
  [[nodiscard]] virtual bool is_finished() const = 0;
};

/// The context must outlive it.
std::unique_ptr<Reducer> make_sweep_reducer(const std::shared_ptr<const SeriesInfo>& info,
                                            SeriesContext& context);

}  // namespace braggd
