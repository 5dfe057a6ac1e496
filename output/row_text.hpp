// Builds rows of numbers, several times faster than a format string does. A file may have millions of them.
#pragma once

#include <algorithm>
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

  /// Aligns a number to the right of a column. The arguments after the width are those of std::to_chars.
  template <class... Arguments>
  void add_column(int width, Arguments... arguments) {
    const char* const end = std::to_chars(digits_.begin(), digits_.end(), arguments...).ptr;
    text_.append(std::max<std::ptrdiff_t>(width - (end - digits_.data()), 0), ' ');
    ended_at(end);
  }

  void end_row() { text_.back() = '\n'; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  RowText& ended_at(const char* end) { return *this << std::string_view(digits_.data(), end); }

  std::string text_;
  std::array<char, 64> digits_{};  // the largest float has 39 digits before its point
};

}  // namespace braggd
