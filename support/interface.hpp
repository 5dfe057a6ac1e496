#pragma once

namespace braggd {

/// The base of abstract classes: destroyed through a pointer, and never copied, which would slice.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace braggd
