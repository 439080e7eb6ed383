#include "tools/jobs/logs/pattern.hpp"

#include "tools/files/search/pattern_advice.hpp"

namespace bulkhead::logs {

parameter pattern_parameter(const char* name, const char* description) {
  return {.name = name,
          .kind = value_kind::text,
          .description = description,
          .max_bytes = files::max_pattern_bytes};
}

void written_pattern::compile(call& self, const call::continuation<shared_pattern>& then) const {
  if (!is_given()) return then(nullptr);
  const auto work = [*this](const auto&) {
    return std::make_shared<const files::line_pattern>(text_, files::pattern_options{}, name_);
  };
  self.take_turn({}, [&self, work, then] { self.offload(work, then); });
}

void written_pattern::explain_miss(tool_result& result) const {
  if (const auto mistake = files::likely_mistake_in(text_); !mistake.empty())
    result.add_note(mistake);
}

}  // namespace bulkhead::logs
