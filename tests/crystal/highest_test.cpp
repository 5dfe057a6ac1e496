#include "crystal/numerics/highest.hpp"

#include <numeric>
#include <random>

#include "tests/support/support.hpp"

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

}  // namespace
}  // namespace braggd
