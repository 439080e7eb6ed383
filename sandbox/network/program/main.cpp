// bulkhead-gate: makes the connections of one sandbox. See sandbox/network/gate_protocol.hpp.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <boost/asio/signal_set.hpp>
#include <cstdio>

#include "base/path.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/network/program/passage.hpp"
#include "sandbox/network/program/relay.hpp"
#include "sandbox/network/program/ssh_agent.hpp"

namespace bulkhead::gate {
namespace {

using cause = os::refused_change::cause;

constexpr std::size_t max_connections = 1024;
/// For the last bytes that a command sent before it ended.
constexpr milliseconds time_to_finish{2000};

class network_gate {
 public:
  network_gate(const executor& on, const os::record& settings)
      : executor_(on),
        network_(os::read_network(settings)),
        list_changes_(on, SIGIO),
        lists_folder_(watch_lists()),
        rules_(network_),
        permits_(on, rules_, settings.number("is_personal") != 0),
        names_(on, rules_, !network_.proxy.for_http.empty() || !network_.proxy.for_https.empty()),
        ended_(on) {
    if (!network_.credentials.empty()) tls_.emplace(settings.text("folder"), network_.authorities);
    permits_.begin_command(settings.number("may_ask") != 0);
    if (settings.number("has_resolver") != 0)
      asio::co_spawn(on, names_.serve_datagrams(os::descriptor{os::gate_resolver_fd}),
                     asio::detached);
    asio::co_spawn(on, follow_lists(), asio::detached);
  }

  /// Until the sandbox has gone.
  task<> serve() {
    stream requests{executor_, os::gate_socket_fd};
    for (pollfd state{os::gate_socket_fd}; state.revents == 0; ::poll(&state, 1, 0)) {
      co_await requests.async_wait(stream::wait_read, or_throw);
      while (auto request = os::receive_packet(os::gate_socket_fd, MSG_DONTWAIT))
        take(std::move(*request));
    }
    bool is_late = false;
    const alarm limit{executor_, time_to_finish, [&] {
                        is_late = true;
                        ended_.notify();
                      }};
    while (connections_ > 0 && !is_late) co_await ended_.wait();
  }

 private:
  /// By dnotify, since editors often use up the user's inotify instances.
  os::descriptor watch_lists() const {
    if (network_.lists.empty()) return {};
    const std::string path{os::folder_of(network_.lists.front())};
    os::make_private_folders(path);
    auto folder = os::open_file(path, O_RDONLY);
    os::checked(::fcntl(folder.get(), F_NOTIFY, DN_RENAME | DN_DELETE | DN_MULTISHOT), path);
    return folder;
  }

  task<> follow_lists() {
    for (;;) {
      co_await list_changes_.async_wait(or_throw);
      rules_.reload();
      permits_.review();
      for (auto& [each, command] : passages_) each->review();
    }
  }

  void take(os::packet request) {
    const auto kind = request.message.kind();
    if (kind == "begin") return begin_command(request.message.number("may_ask") != 0);
    if (connections_ >= max_connections) {
      return permits_.tell_refused(
          "any host", cause::host_failed,
          "A command may have " + std::to_string(max_connections) + " connections at once.");
    }
    if (request.descriptors.empty()) return;
    ++connections_;
    auto work = kind == "connect" ? connect(std::move(request))
                : kind == "visit" ? visit(std::move(request))
                : kind == "agent" ? lend_agent(std::move(request.descriptors.front()))
                                  : names_.serve_packets(std::move(request.descriptors.front()));
    asio::co_spawn(executor_, std::move(work), [this](const std::exception_ptr&) {
      --connections_;
      ended_.notify();
    });
  }

  /// No process of the last command is left, but a server may never close its half.
  void begin_command(bool may_ask) {
    ++command_;
    rules_.reload();  // The signal of a change may still be on its way.
    permits_.begin_command(may_ask);
    if (passages_.empty() || sweep_) return;
    sweep_.emplace(executor_, time_to_finish, [this, current = command_] {
      for (auto& [each, command] : passages_) {
        if (command < current) each->cut();
      }
      sweep_.reset();
    });
  }

  task<> connect(os::packet request) {
    passage way{executor_,
                {network_, rules_, permits_, names_, tls_ ? &*tls_ : nullptr},
                std::move(request)};
    passages_[&way] = command_;
    const std::shared_ptr<passage> listed{&way, [this](passage* ended) { passages_.erase(ended); }};
    co_await way.run();
  }

  task<> visit(os::packet request) {
    auto visitor = adopt(executor_, std::move(request.descriptors.at(0)));
    auto inside = adopt(executor_, std::move(request.descriptors.at(1)));
    const auto server = asio_endpoint(os::endpoint::in(request.message.text("address")).value());
    co_await inside.async_connect(server, or_throw);
    for (auto* each : {&visitor, &inside}) each->set_option(tcp::no_delay{true});
    co_await relay(visitor, inside);
  }

  task<> lend_agent(os::descriptor socket) {
    stream command{executor_, socket.release()};
    const os::destination agent{std::string{os::ssh_agent_host}};
    if (network_.ssh_agent.empty())
      co_return permits_.tell_refused(
          agent.label(), cause::host_failed,
          "The server has no SSH_AUTH_SOCK. The user can start an agent, run `bulkhead "
          "client-config` again and restart the client.");
    if (!co_await permits_.obtain(agent)) co_return;
    permits_.tell_contacted(agent);
    const session_check may_sign = [&](std::string_view signature) {
      return rules_.allows(agent) && std::ranges::any_of(passages_, [&](const auto& each) {
               return each.first->has_been_sent(signature);
             });
    };
    try {
      co_await relay_to_agent(command, network_.ssh_agent, may_sign);
    } catch (const gate_failure& failed) {
      permits_.tell_refused(agent.label(), cause::host_failed, failed.what());
    }
  }

  const executor executor_;
  const network_access network_;
  asio::signal_set list_changes_;
  const os::descriptor lists_folder_;
  rules rules_;
  permits permits_;
  names names_;
  std::optional<tls_opener> tls_;
  std::uint64_t command_ = 0;
  std::map<passage*, std::uint64_t> passages_;  // With the command that each is of.
  std::size_t connections_ = 0;
  change_signal ended_;
  std::optional<alarm> sweep_;
};

void prepare_process() {
  ::prctl(PR_SET_DUMPABLE, 0);  // It holds secrets.
  std::signal(SIGPIPE, SIG_IGN);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  os::checked(::chdir("/"), "/");
}

}  // namespace
}  // namespace bulkhead::gate

int main() try {
  using namespace bulkhead;
  gate::prepare_process();
  const auto settings = os::record_channel{os::descriptor{STDIN_FILENO}}.receive();
  if (!settings || settings->kind() != "gate")
    throw std::runtime_error{"bulkhead-gate is started by a keeper."};
  boost::asio::io_context loop{1};
  gate::network_gate instance{loop.get_executor(), *settings};
  os::write_all(STDOUT_FILENO, os::gate_is_ready);
  // A lookup may still hold a thread, and nothing is left to be saved.
  boost::asio::co_spawn(loop, instance.serve(), [](const std::exception_ptr&) { ::_exit(0); });
  loop.run();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
