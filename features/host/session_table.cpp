#include "features/host/session_table.hpp"

#include "base/random_id.hpp"

namespace bulkhead {

session_table::session& session_table::add() {
  const auto added = sessions_.insert(sessions_.end(), session{os::random_token(26)});
  by_id_.emplace(added->id, added);
  ++total_;
  return *added;
}

session_table::session* session_table::find(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  sessions_.splice(sessions_.end(), sessions_, found->second);
  return &*found->second;
}

bool session_table::end(std::string_view id) {
  const auto entry = by_id_.extract(id);
  if (entry.empty()) return false;
  if (const auto& client = entry.mapped()->client) client->listeners().end_all();
  sessions_.erase(entry.mapped());
  --total_;
  return true;
}

void session_table::end_all() {
  while (!sessions_.empty()) end_longest_unused();
}

}  // namespace bulkhead
