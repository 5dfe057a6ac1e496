#include "pipeline/series/series_model.hpp"

#include <algorithm>

#include "pipeline/advice/decisions.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

// Shadows are judged twice: early, and again with more counts.
constexpr int frames_for_first_shadows = 16;
constexpr int frames_for_final_shadows = 32;

void take_geometry(const RefinedExperiment& refined, Snapshot& snapshot) {
  const Experiment experiment = refined.experiment();
  snapshot.geometry = experiment.geometry;
  snapshot.goniometer = experiment.goniometer;
}

}  // namespace

SeriesModel::SeriesModel(const Snapshot& initial, const SeriesInfo& info,
                         std::optional<std::int64_t> cache_bytes)
    : settings_(info.settings), watch_(info) {
  if (!initial.geometry) return;
  const Goniometer& goniometer = initial.goniometer;
  header_ = {*initial.geometry, goniometer};
  const bool turns = info.mode == Mode::rotation && (goniometer.step_rad != 0 || goniometer.wedges);
  indexer_ = turns ? make_sweep_tracker(*header_) : make_stills_surveyor(*header_);
  if (turns && !goniometer.wedges) gauge_.emplace();
  if (gauge_ && cache_bytes)
    planner_.emplace(goniometer.step_rad, info.settings.polarisation.value_or(synchrotron_polarisation),
                     *cache_bytes);
  if (!initial.files_stills) return;
  cell_learner_.emplace(*header_);
  stills_planner_.emplace(cache_bytes.value_or(0));
}

void SeriesModel::abandon() {
  abandoned_ = true;
  planner_.reset();
  stills_planner_.reset();
}

ModelUpdate SeriesModel::advance(ModelJob job, LatticeSearch& search) {
  if (abandoned_) return {*job.snapshot};
  std::erase_if(job.lessons, [](const Lesson& lesson) { return !lesson.analysed; });
  frames_analysed_ += std::ssize(job.lessons);
  ModelUpdate update{*job.snapshot};
  if (!job.lessons.empty()) learn_mask(job, update);
  learn_ice(job, update);
  watch_indexing(job, update);
  if (indexer_ && !(cell_learner_ && cell_learner_->is_settled())) learn_crystal(job, search, update);
  if (gauge_) gauge_spindle(job, update);
  if (cell_learner_) learn_from_stills(job, update);
  if (planner_) plan_sweep(job, update);
  count_lattices(job, update);
  count_overloads(job, update);
  return update;
}

void SeriesModel::learn_mask(const ModelJob& job, ModelUpdate& update) {
  Snapshot& snapshot = update.snapshot;
  for (const Lesson& lesson : job.lessons) {
    hot_pixels_.add(lesson.specks);
    if (snapshot.wants_background) shadows_.add(lesson.background_bins);
  }
  const std::vector<std::pair<int, int>> hot = hot_pixels_.take_verdict();
  const bool judges_shadows =
      snapshot.wants_background && snapshot.geometry &&
      (job.last ? planner_ || stills_planner_ : shadows_.frames() >= frames_for_first_shadows);
  const auto shows_pixels = [](const Lesson& lesson) { return lesson.invalid_pixels.has_value(); };
  if (hot.empty() && !judges_shadows && std::ranges::none_of(job.lessons, shows_pixels)) return;

  PixelMask mask = *snapshot.mask;
  for (const Lesson& lesson : job.lessons) {
    if (!lesson.invalid_pixels) continue;
    std::ranges::transform(mask.working.words, lesson.invalid_pixels->words, mask.working.words.begin(),
                           [](std::uint32_t before, std::uint32_t invalid) { return before | ~invalid; });
  }
  int newly_hot = 0;
  for (const auto& [x, y] : hot) {
    newly_hot += mask.masked.view().at(x, y) ? 0 : 1;
    mask.masked.set(x, y);
  }
  if (newly_hot > 0) update.advice.push_back(hot_pixels_warning(newly_hot));
  if (judges_shadows) {
    shadows_.mark(*snapshot.geometry, mask.masked);
    snapshot.wants_background = shadows_.frames() < frames_for_final_shadows;
    if (!snapshot.wants_background) shadows_ = {};
  }
  // An unchanged mask is kept, so that cards need not fetch it again.
  if (mask.masked != snapshot.mask->masked || mask.working != snapshot.mask->working) {
    snapshot.mask = std::make_shared<const PixelMask>(std::move(mask));
  }
}

bool SeriesModel::is_icy() const {
  return frames_with_ice_ >= 3 && 20 * frames_with_ice_ >= frames_analysed_;
}

void SeriesModel::learn_ice(const ModelJob& job, ModelUpdate& update) {
  for (const Lesson& lesson : job.lessons) frames_with_ice_ += lesson.ice_rings.any() ? 1 : 0;
  // A ring that many frames show is kept out of the others too, where it may be too faint to recognise.
  for (std::size_t ring = 0; ring < update.snapshot.ice_rings.size() && !job.lessons.empty(); ++ring) {
    const auto frames =
        std::ranges::count_if(job.lessons, [&](const Lesson& lesson) { return lesson.ice_rings[ring]; });
    update.snapshot.ice_rings[ring] = frames >= 2 && 3 * frames >= std::ssize(job.lessons);
  }
  if (is_icy() || (job.last && 2 * frames_with_ice_ > frames_analysed_))
    update.advice.push_back(ice_warning(frames_with_ice_));
}

void SeriesModel::learn_crystal(ModelJob& job, LatticeSearch& search, ModelUpdate& update) {
  Snapshot& snapshot = update.snapshot;
  std::vector<FrameSpots> frames;
  for (Lesson& lesson : job.lessons) frames.push_back(std::move(lesson.spots));
  // Frames that all have another cell would be searched for the given one in vain, with every beam centre.
  if (snapshot.other_cell && !indexer_->findings().refined &&
      std::ranges::none_of(job.lessons, [](const Lesson& lesson) { return lesson.lattices > 0; }))
    return;
  indexer_->learn(std::move(frames), {search, snapshot.given_cell}, snapshot.ice_rings, job.last);

  const Findings& findings = indexer_->findings();
  if (!findings.refined) return;
  take_geometry(*findings.refined, snapshot);
  snapshot.tracked = findings.tracked;
  update.lattices = findings.lattices;
  if (cell_learner_) cell_learner_->start_from(*findings.refined);
  if (findings.settled) update.corrections = header_warnings(*header_, *findings.refined);
}

void SeriesModel::watch_indexing(const ModelJob& job, ModelUpdate& update) {
  for (const Lesson& lesson : job.lessons) watch_.add(lesson);
  std::ranges::move(watch_.conclude(update.snapshot, job.last), std::back_inserter(update.advice));
  update.cell_was_wrong = watch_.cell_was_wrong();
}

/// The comparison is with the goniometer that is now in use, whose axis the data may have mended.
void SeriesModel::gauge_spindle(const ModelJob& job, ModelUpdate& update) {
  const Vec3 stated = update.snapshot.goniometer.sweep();
  for (const Lesson& lesson : job.lessons) {
    if (lesson.standing) gauge_->add(lesson.frame.number, *lesson.standing, norm(stated));
  }
  if (const std::optional<Vec3> measured = gauge_->contradiction_of(stated))
    update.advice.push_back(spindle_warning(stated, *measured));
}

void SeriesModel::learn_from_stills(ModelJob& job, ModelUpdate& update) {
  CellLearner& learner = *cell_learner_;
  for (Lesson& lesson : job.lessons) {
    if (lesson.strongest) learner.add_spots(std::move(lesson.strongest->first), lesson.strongest->second);
    if (!lesson.provisional) {
      for (const Still& still : lesson.crystals.stills) learner.add_cell(still.a_matrix);
    }
    stills_planner_->keep(lesson);
  }
  learner.refine(job.last);
  Snapshot& snapshot = update.snapshot;
  if (learner.is_settled()) {
    take_geometry(learner.refined(), snapshot);
    update.corrections = header_warnings(*header_, learner.refined());
    if (!snapshot.given_cell) snapshot.learnt_cells = learner.cells();
  }
  snapshot.provisional = !learner.is_settled();
  snapshot.wants_crystal_spots = learner.wants_spots();
  snapshot.searches_rarely &= !learner.is_settled();
  update.stills_plan = stills_planner_->release(learner.is_settled(), job.last);
}

void SeriesModel::plan_sweep(ModelJob& job, ModelUpdate& update) {
  for (Lesson& lesson : job.lessons) planner_->keep(lesson);
  planner_->predict(*indexer_, is_icy());
  update.sweep_plan = planner_->release(frames_analysed_ < frames_for_first_shadows, job.last);
}

void SeriesModel::count_lattices(const ModelJob& job, ModelUpdate& update) {
  for (const Lesson& lesson : job.lessons) {
    frames_indexed_ += lesson.lattices > 0 ? 1 : 0;
    frames_with_more_lattices_ += lesson.lattices > 1 ? 1 : 0;
  }
  const bool often = frames_with_more_lattices_ >= 3 && 4 * frames_with_more_lattices_ >= frames_indexed_;
  if (often || (job.last && 2 * frames_with_more_lattices_ > frames_indexed_)) {
    update.advice.push_back(second_lattice_warning(frames_with_more_lattices_, frames_indexed_));
  }
}

void SeriesModel::count_overloads(const ModelJob& job, ModelUpdate& update) {
  for (const Lesson& lesson : job.lessons) overloads_.add(lesson.overloads);
  for (Advice& advice : overload_advice(overloads_, settings_)) update.advice.push_back(std::move(advice));
}

}  // namespace braggd
