// Builds rows of numbers, several times faster than a format string does. A file may have millions of them.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace braggd {

/// Each value is followed by a blank, which the end of the row replaces.
class RowText {
 public:
  RowText& operator<<(std::string_view word) {
    text_.append(word).push_back(' ');
    return *this;
  }

  template <std::integral Whole>
  RowText& operator<<(Whole value) {
    return ended_at(std::to_chars(digits_.begin(), digits_.end(), value).ptr);
  }

  RowText& operator<<(double value) {
    constexpr int significant_digits = 6;  // nearly all that a float holds
    return ended_at(
        std::to_chars(digits_.begin(), digits_.end(), value, std::chars_format::general, significant_digits)
            .ptr);
  }

  void end_row() { text_.back() = '\n'; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  RowText& ended_at(const char* end) { return *this << std::string_view(digits_.data(), end); }

  std::string text_;
  std::array<char, 32> digits_{};
};

}  // namespace braggd
