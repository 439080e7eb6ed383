#pragma once

#include <atomic>
#include <list>
#include <unordered_map>

#include "transport/connection.hpp"

namespace bulkhead {

/// One tenant's HTTP sessions, the longest unused first.
class session_table {
 public:
  struct session {
    std::string id;
    std::shared_ptr<connection> client;     // Made when it is needed.
    std::set<std::string_view> negotiated;  // While there is none.

    void disconnect() {
      if (client) negotiated = std::exchange(client, {})->negotiated();
    }
  };

  /// `total` counts the sessions of every table that is given it.
  explicit session_table(std::atomic<std::size_t>& total) : total_(total) {}

  session& add();
  /// Counts as a use. Null if there is none.
  session* find(std::string_view id);

  /// False if there is none.
  bool end(std::string_view id);
  void end_longest_unused() { end(sessions_.front().id); }
  void end_all();

  std::size_t size() const { return sessions_.size(); }
  std::list<session>& all() { return sessions_; }

 private:
  std::atomic<std::size_t>& total_;
  std::list<session> sessions_;
  std::unordered_map<std::string_view, std::list<session>::iterator> by_id_;
};

}  // namespace bulkhead
