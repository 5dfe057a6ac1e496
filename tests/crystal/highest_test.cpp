#include "crystal/numerics/highest.hpp"

#include <numeric>
#include <random>

#include "crystal/numerics/parallel_sort.hpp"
#include "crystal/numerics/radix_order.hpp"
#include "tests/support/support.hpp"
#include "tests/support/threads.hpp"

namespace braggd {
namespace {

TEST_CASE("the highest places are those that a full sort gives, with ties and with few values above 0") {
  const std::size_t count = GENERATE(1, 48, 576, 5000);
  const int zeros_in_a_hundred = GENERATE(0, 99, 100);
  std::mt19937 random(count);
  std::vector<int> values(4096);
  for (int& value : values)
    value = static_cast<int>(random() % 100) < zeros_in_a_hundred ? 0 : static_cast<int>(random() % 500);

  std::vector<int> sorted(values.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::erase_if(sorted, [&](int i) { return values[i] == 0; });
  std::ranges::sort(sorted, std::greater{}, [&](int i) { return std::pair(values[i], i); });
  sorted.resize(std::min(sorted.size(), count));
  CHECK(highest_places<int>(values, count) == sorted);
}

TEST_CASE("the radix sort and the parallel sort give what a stable sort gives") {
  using Item = std::tuple<Miller, float, int>;
  const test::WithThreads threads(3);
  std::mt19937 random(1);
  std::uniform_int_distribution<int> whole(-200, 200);
  std::vector<Item> items(GENERATE(0, 1, 500, 45678));
  for (int place = 0; Item & each : items)
    each = {{whole(random) / 50, whole(random), whole(random) / 100},
            static_cast<float>(whole(random)) / 7,
            place++};
  const auto stably_sorted = [&](auto key_of) {
    std::vector<Item> sorted = items;
    std::ranges::stable_sort(sorted, {}, key_of);
    return sorted;
  };
  CHECK((radix_sorted(items, [](const Item& each) { return radix_key(std::get<0>(each)); }) ==
         stably_sorted([](const Item& each) { return std::get<0>(each); })));
  CHECK((radix_sorted(items, [](const Item& each) { return radix_key(std::get<1>(each)); }) ==
         stably_sorted([](const Item& each) { return std::get<1>(each); })));
  const std::vector<Item> expected = stably_sorted(std::identity{});
  sort_in_parallel(items, std::less{});
  CHECK((items == expected));
}

}  // namespace
}  // namespace braggd
