#pragma once

/// What `smoke` and `doctor` are made of.

#include <functional>
#include <string>

#include "base/json.hpp"

namespace bulkhead::cli {

enum class check_status { pass, warn, fail, skip };

struct check_outcome {
  check_status status;
  std::string detail;  // What was seen. Unless it passed: why not, and what to do.
};

inline check_outcome passed(std::string detail) {
  return {check_status::pass, std::move(detail)};
}

inline check_outcome warning(std::string reason) {
  return {check_status::warn, std::move(reason)};
}

/// A check fails by throwing.
check_outcome outcome_of(const std::function<check_outcome()>& check);

/// Runs checks, and unless JSON is wanted prints a line as each ends.
class checklist {
 public:
  /// `before_each_result` may throw, to end the list.
  explicit checklist(bool as_json, void (*before_each_result)() = nullptr)
      : as_json_(as_json), before_each_result_(before_each_result) {}

  void add(const char* name, const check_outcome& outcome);
  void run(const char* name, const std::function<check_outcome()>& check) {
    add(name, outcome_of(check));
  }

  bool has_failed() const { return has_failed_; }
  /// `ok` and `checks`.
  json fields() const { return {{"ok", !has_failed_}, {"checks", results_}}; }

 private:
  bool as_json_;
  void (*before_each_result_)();
  bool has_failed_ = false;
  json results_ = json::array();
};

}  // namespace bulkhead::cli
