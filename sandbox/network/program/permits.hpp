#pragma once

/// Decides on each connection, has the user asked where that can be, and tells the keeper.

#include <list>
#include <set>

#include "base/descriptor.hpp"
#include "base/record.hpp"
#include "sandbox/network/program/async.hpp"
#include "sandbox/network/program/rules.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::gate {

class permits {
 public:
  permits(const executor& on, rules& allowed, bool is_personal)
      : executor_(on), rules_(allowed), is_personal_(is_personal), changed_(on) {}

  void begin_command(bool may_ask);
  /// After the rules were read again.
  void review() { changed_.notify(); }

  /// Whether it is allowed, perhaps once the user has answered. If not, the keeper is told.
  task<bool> obtain(os::destination wanted);

  void tell_contacted(const os::destination& reached, const std::vector<os::ip_address>& by = {});
  void tell_unnamed(const os::destination& wanted);
  void tell_refused(const std::string& label, os::refused_change::cause why,
                    const std::string& detail = {});

 private:
  bool may_ask_about(const os::destination& wanted);
  task<> await_answer(const os::destination& wanted, const std::string& label);
  /// As the user would have to allow it.
  std::string label_to_allow(const os::destination& wanted) const;
  void tell_awaited();

  const executor executor_;
  rules& rules_;
  const bool is_personal_;
  change_signal changed_;
  bool may_ask_ = false;
  std::uint64_t command_ = 0;
  std::set<std::string> asked_;
  std::set<std::string> given_up_;
  std::list<std::string> awaited_;  // Once for each connection. The user is asked about the first.
  std::string told_awaited_;
  std::optional<alarm> patience_;
  steady_clock::time_point silent_until_;
  std::map<std::string, std::string> told_;  // The last news of each host.
};

}  // namespace bulkhead::gate
