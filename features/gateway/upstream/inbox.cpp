#include "features/gateway/upstream/inbox.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <thread>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t room_for_threads = 8;
constexpr milliseconds least_pause{10};
constexpr std::size_t shown_detail_bytes = 1000;

}  // namespace

std::string link_ending::text(const redactor& secrets) const {
  auto said = boost::trim_copy(
      detail.substr(0, 128 * shown_detail_bytes));  // Past any secret that is shown.
  secrets.clean(said);
  return said.empty()
             ? cause
             : cause + ", saying: " + printable(abbreviated(said, shown_detail_bytes), "\n");
}

void link_inbox::add(item next) {
  const auto* message = std::get_if<mcp::server_message>(&next);
  const std::lock_guard lock{mutex_};
  if (message != nullptr && !std::holds_alternative<mcp::reply>(*message)) ++unpaid_;
  if (!wake_ || (message != nullptr && std::holds_alternative<mcp::ignorable>(*message))) return;
  items_.push_back(std::move(next));
  if (items_.size() == 1) wake_();
}

std::optional<milliseconds> link_inbox::pause_due() {
  const std::lock_guard lock{mutex_};
  for (; unpaid_ > 0 && wake_; --unpaid_) {
    if (const auto wait = unasked_.take(steady_clock::now())) return *wait + least_pause;
  }
  return std::nullopt;
}

void link_inbox::put(item next) {
  while (const auto pause = pause_due()) std::this_thread::sleep_for(*pause);
  {
    std::unique_lock lock{mutex_};
    room_.wait(lock, [&] { return !wake_ || items_.size() < room_for_threads; });
  }
  add(std::move(next));
}

std::vector<link_inbox::item> link_inbox::take() {
  const std::lock_guard lock{mutex_};
  room_.notify_all();
  return std::exchange(items_, {});
}

void link_inbox::note_unasked(std::size_t messages) {
  const std::lock_guard lock{mutex_};
  unpaid_ += messages;
}

void link_inbox::close() {
  const std::lock_guard lock{mutex_};
  wake_ = nullptr;
  room_.notify_all();
}

}  // namespace bulkhead
