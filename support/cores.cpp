#include "support/cores.hpp"

#include <sched.h>
#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

namespace braggd {
namespace {

/// One cpu_set_t holds 1,024 cores, and Linux supports up to 8,192.
using CoreMask = std::array<cpu_set_t, 8>;
constexpr int most_cores = 8 * sizeof(CoreMask);

/// If the system refuses, the thread merely stays where it was allowed before.
void move_to(const Cores& cores) {
  if (cores.empty()) return;
  CoreMask mask{};
  for (const int core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace

Cores allowed_cores() {
  CoreMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  Cores cores;
  for (int core = 0; core < most_cores; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(core);
  }
  return cores;
}

Cores parse_cores(const std::string& list) {
  Cores cores;
  std::istringstream text(list);
  for (int first = 0; text >> first; text.ignore()) {
    int last = first;
    if (text.peek() == '-') text.ignore() >> last;
    for (int core = first; core <= std::min(last, most_cores - 1); ++core) cores.push_back(core);
  }
  return cores;
}

std::vector<Cores> place_workers(std::span<const Cores> beside, const Cores& allowed, int threads_each) {
  std::vector<Cores> places;
  for (const Cores& own : beside) {
    Cores& usable = places.emplace_back();
    std::ranges::set_intersection(own, allowed, std::back_inserter(usable));
    if (usable == allowed || std::ssize(usable) < threads_each * std::ranges::count(beside, own))
      usable.clear();
  }
  return places;
}

OnCores::OnCores(const Cores& cores) : before_(cores.empty() ? Cores{} : allowed_cores()) { move_to(cores); }
OnCores::~OnCores() { move_to(before_); }

}  // namespace braggd
