#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bulkhead {

/// Measures a JSON text as it streams past, in constant memory and without validating it.
///
/// That is what refusing a message takes: a parser would build the very tree that is too large,
/// and the refusal must still carry the request's id, which some clients write last.
class json_outline {
 public:
  void feed(std::string_view chunk);

  std::size_t max_depth() const { return max_depth_; }
  std::size_t values() const { return values_; }

  /// The text of the top-level "id" member. Empty unless the outer object was closed.
  std::string_view id_text() const { return depth_ == 0 ? id_ : std::string_view{}; }

  /// Whether the top level has a "method", which a response lacks.
  bool has_method() const { return has_method_; }

 private:
  void read_structure(char byte);

  std::size_t depth_ = 0;
  std::size_t max_depth_ = 0;
  std::size_t values_ = 1;
  bool in_string_ = false;
  bool escaped_ = false;
  bool has_method_ = false;
  std::string member_;  // The start of the top-level member being read, less white space.
  std::string id_;
};

}  // namespace bulkhead
