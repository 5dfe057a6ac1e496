#pragma once

#include <cmath>

namespace braggd {

/// A sum of logarithms that takes few of them. Each factor lies between 1e-100 and 1e100.
class LogSum {
 public:
  void add_log_of(double factor) {
    product_ *= factor;
    if (product_ > 1e-200 && product_ < 1e200) return;
    sum_ += std::log(product_);
    product_ = 1;
  }

  [[nodiscard]] double value() const { return sum_ + std::log(product_); }

 private:
  double sum_{}, product_ = 1;
};

}  // namespace braggd
