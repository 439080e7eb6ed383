#include "sandbox/network/program/permits.hpp"

#include <poll.h>

#include "base/record_channel.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/network/listening.hpp"

namespace bulkhead::gate {
namespace {

using cause = os::refused_change::cause;

constexpr std::size_t max_questions = 8;  // For one command.
constexpr std::size_t max_hosts_told = 2000;
constexpr int keeper_patience_ms = 1000;

void tell_keeper(const os::record& news) {
  pollfd room{os::gate_socket_fd, POLLOUT};
  ::poll(&room, 1, keeper_patience_ms);  // Asio has made the socket one that does not block.
  os::send_packet(os::gate_socket_fd, news);
}

}  // namespace

void permits::begin_command(bool may_ask) {
  ++command_;
  may_ask_ = may_ask;
  asked_.clear();
  given_up_.clear();
  told_.clear();
  told_awaited_.clear();
  patience_.reset();
  silent_until_ = {};
  changed_.notify();
}

task<bool> permits::obtain(os::destination wanted) {
  if (rules_.allows(wanted)) co_return true;
  const auto command = command_;
  const auto label = label_to_allow(wanted);
  const bool may_ask = may_ask_about(wanted);
  tell_unnamed(wanted);  // At once, for a user who looks at the job and not at a question.
  if (may_ask) co_await await_answer(wanted, label);
  if (command != command_) co_return false;
  if (!rules_.allows(wanted)) {
    tell_unnamed(wanted);
    co_return false;
  }
  told_.erase(label);
  tell_keeper(os::record{"allowed"}.add("refused_as", label));
  co_return true;
}

/// A yes is too easily given for it to open the LAN or the machine's own services.
bool permits::may_ask_about(const os::destination& wanted) {
  const auto label = label_to_allow(wanted);
  return may_ask_ && steady_clock::now() >= silent_until_ &&
         (wanted.is_named() || rules_.is_public(wanted.address)) &&
         !rules_.was_refused_by_user(wanted) && !given_up_.contains(label) &&
         (asked_.contains(label) || asked_.size() < max_questions);
}

task<> permits::await_answer(const os::destination& wanted, const std::string& label) {
  const auto command = command_;
  const auto unanswered = rules_.last_unanswered(label);
  asked_.insert(label);
  const auto place = awaited_.insert(awaited_.end(), label);
  tell_awaited();
  while (command == command_ && !rules_.allows(wanted) && may_ask_about(wanted)) {
    co_await changed_.wait();
    if (const auto now = rules_.last_unanswered(label); !now.empty() && now != unanswered)
      given_up_.insert(label);
  }
  awaited_.erase(place);
  if (command == command_) tell_awaited();
}

std::string permits::label_to_allow(const os::destination& wanted) const {
  const bool has_other_ports = wanted.port != 0 && rules_.allows_looking_up(wanted.name);
  return has_other_ports ? wanted.with_port() : wanted.label();
}

void permits::tell_awaited() {
  const auto first = awaited_.empty() ? "" : awaited_.front();
  if (std::exchange(told_awaited_, first) == first) return;
  tell_keeper(os::record{"awaiting"}.add("host", first));
  patience_.reset();
  if (first.empty()) return;
  patience_.emplace(executor_, os::answer_patience, [this] {
    silent_until_ = steady_clock::now() + os::answer_patience;  // Nobody is there just now.
    changed_.notify();
  });
}

void permits::tell_contacted(const os::destination& reached,
                             const std::vector<os::ip_address>& by) {
  auto news = os::record{"contacted"}.add("host", reached.label());
  std::vector labels{reached.label(), reached.with_port()};
  if (!by.empty()) labels.push_back(os::destination::at({by.front(), reached.port}).label());
  bool is_news = told_.size() < max_hosts_told && told_[reached.label()] != "contacted";
  for (const auto& label : labels) {
    news.add("refused_as", label);
    if (const auto told = told_.find(label); told != told_.end())
      is_news |= std::exchange(told->second, "contacted") != "contacted";
  }
  if (is_news) tell_keeper(news);
}

void permits::tell_unnamed(const os::destination& wanted) {
  if (wanted.name != os::localhost)
    return tell_refused(label_to_allow(wanted), cause::unnamed_host,
                        rules_.was_refused_by_user(wanted) ? "no" : "");
  // Otherwise it was looking for a server of its own. A tenant must not learn what runs outside.
  if (is_personal_ && !os::listening_sockets{}.on(wanted.port).empty())
    tell_refused(wanted.label(), cause::outside_service);
}

void permits::tell_refused(const std::string& label, cause why, const std::string& detail) {
  constexpr std::size_t max_detail_bytes = 500;
  const auto news = os::record{"refused"}
                        .add("host", label)
                        .add("why", static_cast<int>(why))
                        .add("detail", detail.substr(0, max_detail_bytes));
  if (told_.size() >= max_hosts_told && !told_.contains(label)) return;
  if (std::exchange(told_[label], news.encode()) != news.encode()) tell_keeper(news);
}

}  // namespace bulkhead::gate
