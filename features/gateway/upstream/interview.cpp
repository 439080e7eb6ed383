#include "features/gateway/upstream/interview.hpp"

#include <re2/re2.h>

#include "app/startup.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "features/gateway/upstream/client.hpp"

namespace bulkhead {

std::string interview(const upstream_setup& setup, manifest& described,
                      const std::stop_token& stop) {
  constexpr milliseconds patience{30'000};
  os::event_loop loop;
  const os::keeper_program keeper{cli::installed_keeper()};
  os::worker_pool threads{64};
  std::optional<link_ending> trouble;
  described.lists = nullptr;
  const auto timer = loop.after(patience, [&] { loop.stop(); });
  const std::stop_callback on_stop{stop, [&] { loop.post([&] { loop.stop(); }); }};
  const auto make_waker = [&](const std::function<void()>& step) {
    return os::waker{.wake = [&loop, step] { loop.post(step); }};
  };
  const auto on_lists = [&](json lists) {
    described.lists = std::move(lists);
    loop.stop();
  };
  const auto on_failure = [&](const link_ending& ending) {
    trouble = ending;
    loop.stop();
  };
  const auto client = upstream_client::start(setup, {{loop, threads, keeper}, make_waker},
                                             {.on_lists = on_lists, .on_failure = on_failure});
  loop.run();
  if (described.lists.is_null()) {
    const link_ending silence{.cause = stop.stop_requested()
                                           ? "it was interrupted"
                                           : "it did not answer in " + readable(patience),
                              .refusals = client->refusals()};
    throw no_lists{trouble.value_or(silence), setup.secrets};
  }
  const auto& version = member(client->server_info(), "version");
  described.version = version.is_string() && version != ""
                          ? abbreviated(printable(version.get<std::string>()), 60)
                          : "unknown";
  return text_at(client->server_info(), "name");
}

std::string server_name_from(std::string written) {
  if (is_server_name(written)) return written;
  written = written.substr(written.rfind('/') + 1);
  RE2::GlobalReplace(&written, "[^A-Za-z0-9]+", "-");
  written.resize(std::min<std::size_t>(written.size(), 32));
  RE2::GlobalReplace(&written, "^-|-$", "");
  return written.empty() ? "server" : written;
}

}  // namespace bulkhead
