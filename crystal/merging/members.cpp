#include "crystal/merging/members.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "crystal/lattice/cell.hpp"
#include "crystal/merging/member_table.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

struct MemberCluster {
  std::vector<int> members;
  int reflections{};  // in which its members have signal
  int form{};
};

bool is_larger_cluster(const MemberCluster& one, const MemberCluster& other) {
  return std::pair(one.members.size(), one.reflections) > std::pair(other.members.size(), other.reflections);
}

/// Sorts the members into forms, which are sets of like cells. The cell that most members match comes first.
std::vector<std::vector<int>> members_by_cell(std::span<const std::optional<Mat3>> axes) {
  std::vector<std::vector<int>> matches(axes.size());
  for (std::size_t model = 0; model < axes.size(); ++model) {
    for (int i = 0; i < std::ssize(axes) && axes[model]; ++i) {
      if (axes[i] && matching_axes(*axes[i], *axes[model], isomorphous_within)) matches[model].push_back(i);
    }
  }
  std::vector<std::vector<int>> forms;
  for (std::vector<int> form; !(form = std::ranges::max(matches, {}, &std::vector<int>::size)).empty();) {
    for (const int member : form) matches[member].clear();
    for (std::vector<int>& others : matches)
      std::erase_if(others, [&](int each) { return std::ranges::binary_search(form, each); });
    forms.push_back(std::move(form));
  }
  return forms;
}

/// Joins the closest clusters again and again, until all that are left differ beyond doubt.
class Clustering {
 public:
  Clustering(const MemberTable& table, int members, std::vector<MemberLink> links)
      : links_(std::move(links)) {
    for (int i = 0; i < members; ++i) clusters_.push_back({{i}, table.reflections_of(i)});
    // Sound members differ too, by errors that their sigmas omit. The margin is empirical: it is above the
    // differences between sound pairs, and is reached by a change of about 25 % in the amplitudes.
    constexpr double margin = 0.15, most_usual_distance = 0.3, usual_quantile = 0.25;
    std::vector<double> distances;
    for (const MemberLink& each : links_) {
      if (each.is_measured() && each.sigma() < margin) distances.push_back(each.distance());
    }
    const double usual = distances.empty() ? 0 : quantile(distances, usual_quantile, std::identity{});
    farthest_ = std::clamp(usual, 0.0, most_usual_distance) + margin;
  }

  /// Largest first. A cluster that shares too few reflections with the largest to be judged is joined to it.
  std::vector<MemberCluster> run() && {
    while (join_closest()) continue;
    const auto largest =
        static_cast<std::size_t>(std::ranges::min_element(clusters_, is_larger_cluster) - clusters_.begin());
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      if (i != largest && clusters_[i].reflections > 0 && !link(largest, i).is_measured()) join(largest, i);
    }
    std::erase_if(clusters_, [](const MemberCluster& each) { return each.members.empty(); });
    std::ranges::stable_sort(clusters_, is_larger_cluster);
    return std::move(clusters_);
  }

 private:
  MemberLink& link(std::size_t row, std::size_t column) { return links_[row * clusters_.size() + column]; }

  void join(std::size_t to, std::size_t from) {
    for (std::size_t other = 0; other < clusters_.size(); ++other) {
      link(to, other).add(link(from, other));
      link(other, to) = link(to, other);
      link(from, other) = link(other, from) = {};
    }
    const MemberCluster joined = std::exchange(clusters_[from], {});
    clusters_[to].members.insert(clusters_[to].members.end(), joined.members.begin(), joined.members.end());
    clusters_[to].reflections += joined.reflections;
  }

  /// Doubtful pairs wait until last, by when larger clusters may have decided them.
  bool join_closest() {
    constexpr int sure_sigmas = 3;
    std::optional<std::pair<std::size_t, std::size_t>> closest;
    double least = INFINITY;
    for (std::size_t one = 0; one < clusters_.size(); ++one) {
      for (std::size_t other = one + 1; other < clusters_.size(); ++other) {
        const MemberLink& between = link(one, other);
        if (!between.is_measured()) continue;
        // A reflection of a small cluster is paired with many members of a large one, but counts only once.
        const double independent = std::min(clusters_[one].reflections, clusters_[other].reflections);
        const double doubt =
            sure_sigmas * between.sigma() * std::sqrt(std::max(between.pairs / independent, 1.0));
        if (between.distance() - doubt > farthest_ || between.distance() + doubt >= least) continue;
        least = between.distance() + doubt;
        closest = {one, other};
      }
    }
    if (closest) join(closest->first, closest->second);
    return closest.has_value();
  }

  std::vector<MemberLink> links_;
  std::vector<MemberCluster> clusters_;  // one that has been joined to another is empty
  double farthest_{};                    // the distance of members that still have one structure
};

/// A member with a fault of its own, such as a wrong oscillation, may still be near enough to join its
/// cluster. It is a stray if it lowers CC1/2, and lies much further from the rest than they do from each
/// other.
std::vector<int> strays_of(const MemberCluster& cluster, const MemberTable& table,
                           std::span<const MemberLink> links, std::size_t members) {
  constexpr std::size_t fewest_to_judge = 4;  // the median must be of sound members
  constexpr int sure_sigmas = 3;
  // Empirical: sound wedges of one structure lie within these of the median distance, or within its
  // deviations.
  constexpr double least_excess = 0.015, least_share = 0.5, least_deviations = 4;
  if (cluster.members.size() < fewest_to_judge) return {};
  std::vector<bool> merged(members);
  std::map<int, MemberLink> to_the_rest;
  for (const int member : cluster.members) {
    merged[member] = true;
    for (const int other : cluster.members) to_the_rest[member].add(links[member * members + other]);
  }
  std::erase_if(to_the_rest, [](const auto& each) { return !each.second.is_measured(); });
  if (to_the_rest.size() < fewest_to_judge) return {};
  const double usual =
      std::max(quantile(to_the_rest, 0.5, [](const auto& each) { return each.second.distance(); }), 0.0);
  const double deviation =
      quantile(to_the_rest, 0.5, [&](const auto& each) { return std::fabs(each.second.distance() - usual); });
  const double farthest = usual + std::max({least_excess, least_share * usual, least_deviations * deviation});
  const std::vector<MemberTable::Effect> effects = table.effects(merged);
  std::vector<int> strays;
  for (const auto& [member, link] : to_the_rest) {
    const double doubt =
        sure_sigmas * link.sigma() * std::sqrt(std::max(link.pairs / table.reflections_of(member), 1.0));
    if (effects[member].delta_cc_half.value_or(0) < 0 && link.distance() - doubt > farthest)
      strays.push_back(member);
  }
  return strays;
}

std::vector<MemberCluster> clusters_in(const MemberTable& table, int members, const PointGroup& lattice) {
  const std::vector<MemberLink> links = table.links(lattice);
  std::vector<MemberCluster> clusters = Clustering(table, members, links).run();
  for (std::size_t i = 0, whole = clusters.size(); i < whole; ++i) {
    for (const int stray : strays_of(clusters[i], table, links, members)) {
      std::erase(clusters[i].members, stray);
      clusters[i].reflections -= table.reflections_of(stray);
      clusters.push_back({{stray}, table.reflections_of(stray)});
    }
  }
  return clusters;
}

/// The members that share a cell. Its clusters and its table number them by their places in `members`.
struct MemberForm {
  std::vector<int> members;
  std::optional<MemberTable> table;  // empty if the intensities cannot be compared
};

std::vector<MemberCluster> clusters_of(MemberForm& form, const GatherEvidence& gather) {
  const auto count = static_cast<int>(form.members.size());
  try {
    const MemberEvidence evidence = count > 1 ? gather(form.members) : MemberEvidence{};
    if (!evidence.intensities.empty())
      return clusters_in(form.table.emplace(evidence.intensities, count, evidence.group), count,
                         evidence.lattice);
  } catch (const NotMerged&) {
    // The merge itself meets the same trouble, and reports it.
  }
  MemberCluster all{std::vector<int>(count)};
  std::iota(all.members.begin(), all.members.end(), 0);
  return {all};
}

std::string why_not_chosen(const MemberCluster& own, int number, const MemberCluster& chosen,
                           const MemberReport& report) {
  if (own.form != chosen.form) return "it has another cell";
  if (own.reflections == 0) return "its reflections are no stronger than their noise";
  if (own.members.size() > 1)
    return fmt::format("it is one of the {} members of cluster {}, whose intensities are another structure's",
                       own.members.size(), number);
  return fmt::format("its intensities disagree with the others'{}",
                     report.cc ? fmt::format(", with a CC of {:.2f}", *report.cc) : "");
}

void add_effects(const MemberForm& form, const MemberCluster& chosen, bool keep_all,
                 std::span<MemberReport> reports) {
  if (!form.table) return;
  std::vector<bool> merged(form.members.size(), keep_all);
  for (const int place : chosen.members) merged[place] = true;
  for (std::size_t place = 0; const auto& [cc, delta_cc_half] : form.table->effects(merged)) {
    MemberReport& report = reports[form.members[place++]];
    std::tie(report.cc, report.delta_cc_half) = std::tie(cc, delta_cc_half);
  }
}

}  // namespace

std::vector<MemberReport> choose_members(std::span<const std::optional<Mat3>> axes,
                                         const GatherEvidence& gather, const MergeOptions& options) {
  std::vector<MemberReport> reports;
  for (const std::optional<Mat3>& own : axes)
    reports.push_back(own ? MemberReport{.cell = cell_of(*own)}
                          : MemberReport{.reason = "nothing of it was integrated"});
  std::vector<MemberForm> forms;
  std::vector<MemberCluster> clusters;
  for (std::vector<int>& members : members_by_cell(axes)) {
    for (MemberCluster& cluster : clusters_of(forms.emplace_back(MemberForm{std::move(members)}), gather)) {
      cluster.form = static_cast<int>(forms.size()) - 1;
      clusters.push_back(std::move(cluster));
    }
  }
  if (clusters.empty()) return reports;
  std::ranges::stable_sort(clusters, is_larger_cluster);
  if (options.cluster > std::ssize(clusters))
    throw NotMerged(fmt::format("there is no cluster {}, but only {}", *options.cluster, clusters.size()));
  const MemberCluster& chosen = clusters[options.cluster.value_or(1) - 1];
  const bool keep_all = options.keep_all && !options.cluster;
  add_effects(forms[chosen.form], chosen, keep_all, reports);
  for (int number = 1; const MemberCluster& cluster : clusters) {
    for (const int place : cluster.members) {
      MemberReport& report = reports[forms[cluster.form].members[place]];
      report.cluster = number;
      if (&cluster != &chosen && !(keep_all && cluster.form == chosen.form))
        report.reason = why_not_chosen(cluster, number, chosen, report);
    }
    ++number;
  }
  return reports;
}

}  // namespace braggd
