// The common base of the abstract classes.
#pragma once

namespace braggd {

/// Gives a class a virtual destructor, and forbids copying, which would slice.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace braggd
