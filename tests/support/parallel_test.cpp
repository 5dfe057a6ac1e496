#include "support/parallel.hpp"

#include <atomic>
#include <catch2/catch.hpp>
#include <future>
#include <latch>
#include <set>
#include <thread>

#include "support/cores.hpp"
#include "support/latest_first.hpp"
#include "support/range_pool.hpp"
#include "tests/support/threads.hpp"

namespace braggd {
namespace {

TEST_CASE("the thread that began to wait last is woken first, and a stop ends the others' wait") {
  std::mutex mutex;
  std::condition_variable changed;
  LatestFirst work_ready;
  int waiting = 0, jobs = 0;
  std::vector<int> served;
  std::vector<std::jthread> threads;
  std::unique_lock lock(mutex);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&, i](const std::stop_token& stop) {
      std::unique_lock own_lock(mutex);
      ++waiting;
      changed.notify_all();
      for (; work_ready.wait(own_lock, stop, [&] { return jobs > 0; }); --jobs) {
        served.push_back(i);
        changed.notify_all();
      }
    });
    changed.wait(lock, [&] { return waiting > i; });
  }
  for (std::size_t round = 1; round <= 4; ++round) {
    ++jobs;
    work_ready.notify_one();
    changed.wait(lock, [&] { return served.size() == round; });
  }
  lock.unlock();
  threads.clear();
  CHECK(served == std::vector{2, 2, 2, 2});
}

TEST_CASE("a shared loop takes each index once, also inside another loop and beside others") {
  const test::WithThreads threads(GENERATE(1, 2, 7));
  const auto count_visits = [] {
    std::vector<std::atomic<int>> visits(1000);
    for_each_range(visits.size(), 33, [&](std::size_t first, std::size_t end) {
      for_each_index(end - first, [&](std::size_t i) { ++visits[first + i]; });
    });
    return std::count(visits.begin(), visits.end(), 1);
  };
  std::future<std::ptrdiff_t> beside = std::async(std::launch::async, count_visits);
  CHECK(count_visits() == 1000);
  CHECK(beside.get() == 1000);
}

TEST_CASE("a shared loop runs on all its threads at once, unless it is to run alone") {
  const test::WithThreads threads(4);
  std::latch all_in(4);
  const std::vector<std::thread::id> ids = map_indices(4, [&](std::size_t /*index*/) {
    all_in.arrive_and_wait();
    return std::this_thread::get_id();
  });
  CHECK(std::set(ids.begin(), ids.end()).size() == 4);

  const auto slow_id = [](std::size_t /*index*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return std::this_thread::get_id();
  };
  const std::vector only_this(8, std::this_thread::get_id());
  {
    const WithHelp alone(Help::none);
    CHECK(map_indices(8, slow_id) == only_this);
  }
  const HelpersPaused paused;
  CHECK(map_indices(8, slow_id) == only_this);
  const WithHelp urgent(Help::always);
  std::latch all_in_again(4);
  for_each_index(4, [&](std::size_t /*index*/) { all_in_again.arrive_and_wait(); });
}

TEST_CASE("a pool of ranges refuses what does not fit, and joins what is given back in any order") {
  RangePool pool(100);
  for (const std::size_t start : {0, 25, 50, 75}) CHECK(pool.take(25) == start);
  CHECK(!pool.take(1));
  pool.give_back(75, 25);
  pool.give_back(25, 25);
  CHECK(!pool.take(26));
  pool.give_back(50, 25);
  CHECK(pool.take(60) == 25);
  pool.give_back(0, 25);
  pool.give_back(25, 60);
  CHECK(pool.take(100) == 0);
}

TEST_CASE("a shared loop passes on the error of its lowest index") {
  const test::WithThreads threads(GENERATE(1, 5));
  const auto fail_from_40 = [](std::size_t i) {
    if (i == 40) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (i >= 40) throw std::runtime_error(std::to_string(i));
  };
  CHECK_THROWS_WITH(for_each_index(100, fail_from_40), "40");
}

TEST_CASE("workers keep to their GPUs' cores only where that costs no core") {
  const std::vector two_nodes{parse_cores("0-3,8-11\n"), parse_cores("4-7,12,13,14-15")};
  REQUIRE(two_nodes == std::vector<Cores>{{0, 1, 2, 3, 8, 9, 10, 11}, {4, 5, 6, 7, 12, 13, 14, 15}});
  const Cores all = parse_cores("0-15");
  const std::vector<Cores> both_free(2);
  CHECK(place_workers(two_nodes, all, 8) == two_nodes);
  CHECK(place_workers(two_nodes, parse_cores("2-5"), 2) == std::vector<Cores>{{2, 3}, {4, 5}});
  CHECK(place_workers(two_nodes, parse_cores("0-3"), 2) == both_free);
  CHECK(place_workers(std::vector(2, two_nodes[0]), all, 8) == both_free);
  CHECK(place_workers(std::vector{all, parse_cores("")}, all, 8) == both_free);
}

TEST_CASE("a thread is kept on its cores, and then let go") {
  const Cores before = allowed_cores();
  {
    const OnCores last({before.back()});
    CHECK(allowed_cores() == Cores{before.back()});
  }
  CHECK(allowed_cores() == before);
}

}  // namespace
}  // namespace braggd
