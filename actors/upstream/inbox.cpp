#include "actors/upstream/inbox.hpp"

#include <boost/algorithm/string/trim.hpp>

#include "messages/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_items = 8;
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

void link_inbox::put(item next) {
  const auto* message = std::get_if<mcp::server_message>(&next);
  std::unique_lock lock{mutex_};
  if (message != nullptr && !std::holds_alternative<mcp::reply>(*message)) ++unpaid_;
  while (unpaid_ > 0 && wake_) {
    if (const auto wait = unasked_.take(steady_clock::now())) {
      room_.wait_for(lock, *wait, [&] { return !wake_; });
    } else {
      --unpaid_;
    }
  }
  if (message != nullptr && std::holds_alternative<mcp::ignorable>(*message)) return;
  room_.wait(lock, [&] { return !wake_ || items_.size() < max_items; });
  if (!wake_) return;
  items_.push_back(std::move(next));
  if (items_.size() == 1) wake_();
}

std::vector<link_inbox::item> link_inbox::take() {
  const std::lock_guard lock{mutex_};
  room_.notify_all();
  return std::exchange(items_, {});
}

void link_inbox::note_stray() {
  const std::lock_guard lock{mutex_};
  ++unpaid_;
}

void link_inbox::close() {
  const std::lock_guard lock{mutex_};
  wake_ = nullptr;
  room_.notify_all();
}

}  // namespace bulkhead
