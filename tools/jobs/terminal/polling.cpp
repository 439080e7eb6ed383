#include "tools/jobs/terminal/polling.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/process.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_descriptors = 256;

#ifdef SYS_select
constexpr std::array select_calls{SYS_pselect6, SYS_select};
constexpr std::array poll_calls{SYS_ppoll, SYS_poll};
constexpr std::array epoll_calls{SYS_epoll_pwait, SYS_epoll_pwait2, SYS_epoll_wait};
#else
constexpr std::array select_calls{SYS_pselect6};
constexpr std::array poll_calls{SYS_ppoll};
constexpr std::array epoll_calls{SYS_epoll_pwait, SYS_epoll_pwait2};
#endif

template <class Value>
Value read_memory(pid_t thread, std::uint64_t address, std::size_t bytes) {
  Value value{};
  const os::descriptor memory{
      ::open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDONLY | O_CLOEXEC)};
  [[maybe_unused]] const auto zero_if_failed =
      ::pread(memory.get(), &value, std::min(bytes, sizeof value), static_cast<off_t>(address));
  return value;
}

std::vector<int> selected(pid_t thread, std::uint64_t count, std::uint64_t address) {
  const auto set = read_memory<fd_set>(thread, address, (count + 7) / 8);
  std::vector<int> wanted;
  for (int fd = 0; std::cmp_less(fd, std::min<std::uint64_t>(count, max_descriptors)); ++fd) {
    if (FD_ISSET(fd, &set)) wanted.push_back(fd);
  }
  return wanted;
}

std::vector<int> polled(pid_t thread, std::uint64_t address, std::uint64_t count) {
  std::vector<int> wanted;
  for (const auto& each :
       read_memory<std::array<pollfd, max_descriptors>>(thread, address, count * sizeof(pollfd))) {
    if ((each.events & POLLIN) != 0) wanted.push_back(each.fd);
  }
  return wanted;
}

std::vector<int> epolled(pid_t thread, std::uint64_t instance) {
  static const RE2 entry{R"(tfd: *(\d+) events: *(\w+))"};
  const auto list = os::read_proc(thread, fmt::format("fdinfo/{}", instance).c_str());
  re2::StringPiece rest{list};
  std::vector<int> wanted;
  unsigned events = 0;
  for (int fd = 0; wanted.size() < max_descriptors &&
                   RE2::FindAndConsume(&rest, entry, &fd, RE2::Hex(&events));) {
    if ((events & POLLIN) != 0) wanted.push_back(fd);
  }
  return wanted;
}

}  // namespace

std::optional<bool> polls_terminal(pid_t thread) {
  static const RE2 call{R"(^(\d+) 0x(\w+) 0x(\w+))"};
  const auto text = os::read_proc(thread, "syscall");
  if (text.empty()) return std::nullopt;
  long number = -1;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  RE2::PartialMatch(text, call, &number, RE2::Hex(&first), RE2::Hex(&second));
  const auto is = [&](const auto& calls) { return std::ranges::count(calls, number) > 0; };
  const auto wanted = is(select_calls)  ? selected(thread, first, second)
                      : is(poll_calls)  ? polled(thread, first, second)
                      : is(epoll_calls) ? epolled(thread, first)
                                        : std::vector<int>{};
  return std::ranges::any_of(wanted, [&](int fd) {
    const auto file = os::link_target(fmt::format("/proc/{}/fd/{}", thread, fd)).value_or("");
    return file == "/dev/tty" || (file.starts_with("/dev/pts/") && file != "/dev/pts/ptmx");
  });
}

/// A kernel without its symbols' names says "0".
bool is_in_poll(pid_t thread) {
  const auto place = os::read_proc(thread, "wchan");
  return place == "0" || place.find("poll") != std::string::npos ||
         place.find("select") != std::string::npos;
}

}  // namespace bulkhead
