#include "messages/tool_result.hpp"

namespace bulkhead {

void tool_result::add_note(std::string_view note) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  text.append("[").append(note).append("]");
  structured["notes"].push_back(note);
}

}  // namespace bulkhead
