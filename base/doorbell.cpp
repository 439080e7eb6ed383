#include "base/doorbell.hpp"

#include <sys/inotify.h>

#include <system_error>
#include <utility>

namespace bulkhead::os {
namespace {

constexpr milliseconds deaf_interval{1000};

/// It never makes the file, or a state folder that is in use could not be deleted.
class listener : public std::enable_shared_from_this<listener> {
 public:
  listener(event_loop& loop, file_watcher& watcher, std::string path,
           std::function<void()> callback)
      : loop_(loop), watcher_(watcher), path_(std::move(path)), callback_(std::move(callback)) {}

  void listen() {
    const auto on_event = [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->answer_soon();
    };
    try {
      source_ = watcher_.watch(path_, IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF, on_event);
    } catch (const std::system_error&) {
      source_ = loop_.after(deaf_interval, on_event);
    }
  }

 private:
  void answer_soon() {
    if (std::exchange(is_answer_due_, true)) return;
    loop_.post([weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      self->is_answer_due_ = false;
      self->listen();  // A watch is of one file, and the path may lead to another by now.
      self->callback_();
    });
  }

  event_loop& loop_;
  file_watcher& watcher_;
  const std::string path_;
  const std::function<void()> callback_;
  subscription source_;
  bool is_answer_due_ = false;
};

}  // namespace

subscription listen_to_doorbell(event_loop& loop, file_watcher& watcher, std::string path,
                                std::function<void()> callback) {
  auto held = std::make_shared<listener>(loop, watcher, std::move(path), std::move(callback));
  held->listen();
  return held;
}

}  // namespace bulkhead::os
