#pragma once

#include "tools/files/search/line_pattern.hpp"
#include "tools/tool.hpp"

namespace bulkhead::logs {

using shared_pattern = std::shared_ptr<const files::line_pattern>;

parameter pattern_parameter(const char* name, const char* description);

/// A pattern as a call gave it. Compiling one can take a second, so that is no part of planning.
class written_pattern {
 public:
  written_pattern(const arguments& given, const char* name)
      : name_(name), text_(given.text(name).value_or("")) {}

  bool is_given() const { return !text_.empty(); }

  /// Goes on with null unless it is given. One that is not valid ends the call.
  void compile(call& self, const call::continuation<shared_pattern>& then) const;

  /// For a result in which it matched nothing: adds what may be wrong with it.
  void explain_miss(tool_result& result) const;

 private:
  const char* name_;
  std::string text_;
};

}  // namespace bulkhead::logs
