// A fast sum of many logarithms.
#pragma once

#include <cmath>

#include "support/portable.hpp"

namespace braggd {

/// Multiplies the factors, and takes a logarithm only when the product nears the limits of a double. Each
/// factor must lie between 1e-100 and 1e100.
class LogSum {
 public:
  BRAGGD_HD void add_log_of(double factor) {
    // Within these limits, one more factor cannot overflow or underflow.
    constexpr double least_product = 1e-200, greatest_product = 1e200;
    product_ *= factor;
    if (product_ > least_product && product_ < greatest_product) return;
    sum_ += std::log(product_);
    product_ = 1;
  }

  [[nodiscard]] BRAGGD_HD double value() const { return sum_ + std::log(product_); }

 private:
  double sum_{}, product_ = 1;
};

}  // namespace braggd
