#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

/// What libFuzzer made up, to be taken apart from the front.
class fuzz_input {
 public:
  fuzz_input(const std::uint8_t* data, std::size_t size)
      : rest_(reinterpret_cast<const char*>(data), size) {}

  /// From 0 to 255.
  std::size_t take_number() {
    if (rest_.empty()) return 0;
    const auto number = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return number;
  }

  std::string_view take_line() {
    const auto line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line.size() + (line.size() < rest_.size() ? 1 : 0));
    return line;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// For a target that has several parsers. The first byte picks one.
inline void check_one_of(fuzz_input input, std::initializer_list<void (*)(fuzz_input)> checks) {
  const auto check = checks.begin()[input.take_number() % checks.size()];
  check(input);
}
