#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "base/names.hpp"
#include "base/utf8.hpp"
#include "features/host/api/transfers.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/shell/command_request.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t block_bytes = 64 * kib;
constexpr std::size_t max_complaint_bytes = 1000;
constexpr int tar_patience_ms = 120'000;

/// By their first bytes. On a pipe, tar only says which of these options it lacks.
constexpr std::array<std::pair<std::string_view, const char*>, 4> compressions{
    {{"\x1f\x8b", "--gzip"},
     {"\xfd\x37zX", "--xz"},
     {"BZh", "--bzip2"},
     {"\x28\xb5\x2f\xfd", "--zstd"}}};
constexpr std::size_t magic_bytes = 4;

launch tar_in(const os::rooted_path& folder, const std::vector<std::string>& words,
              const workspace& place) {
  auto command = launch_of(fmt::format("tar {}", fmt::join(words, " ")),
                           folder.root.for_commands(folder.path), {}, place);
  command.argv = words;
  command.argv.insert(command.argv.begin(), "tar");
  return command;
}

/// False if tar has ended or the peer has been cut off first, as when its tenant is deleted.
bool await(const os::piped_command& tar, const os::descriptor& pipe, short event,
           const http_transfer& peer) {
  std::array sources{pollfd{pipe.get(), event, 0}, pollfd{tar.report_fd(), POLLIN, 0},
                     pollfd{peer.fd(), 0, 0}};
  if (os::checked(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), tar_patience_ms)),
                  "poll") == 0)
    throw failure{error_class::tool_timeout, "tar did nothing for two minutes, and was stopped."};
  if (sources[2].revents != 0) throw http_transfer::broken{"The connection ended too soon."};
  return sources[0].revents != 0;
}

/// `worst_status` is 1 where a file that changes meanwhile is no failure.
void require_success(os::piped_command& tar, const http_transfer& peer, int worst_status) {
  await(tar, {}, 0, peer);
  const auto report = tar.read_report();
  if (!report || !report->exit) throw failure{error_class::spawn_failed, "tar was killed."};
  const auto& exit = *report->exit;
  if (exit.limit)
    throw failure{error_class::quota_exceeded,
                  fmt::format("tar met a limit: {}. What it had unpacked stays.", exit.error)};
  if (exit.ending != os::ending::exited) throw failure{error_class::spawn_failed, exit.error};
  if (exit.exit_code.value_or(worst_status + 1) <= worst_status) return;
  throw failure{
      error_class::invalid_argument,
      os::shown_name(abbreviated(boost::trim_copy(report->err.head), max_complaint_bytes))};
}

/// False once tar takes no more.
bool feed(const os::piped_command& tar, std::string_view bytes, const http_transfer& peer) {
  while (!bytes.empty()) {
    const auto count = await(tar, tar.input, POLLOUT, peer)
                           ? ::write(tar.input.get(), bytes.data(), bytes.size())
                           : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN)) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

}  // namespace

void download_archive(const transfer_order& order) {
  auto& peer = order.peer;
  const auto& place = order.place;
  const auto folder = place.roots.locate(order.path);
  if (!S_ISDIR(folder.status().st_mode))
    throw failure{error_class::invalid_argument, "That is not a folder. Leave out ?format=tar."};
  os::piped_command tar{place.keeper, tar_in(folder, {"--create", "--file=-", "."}, place)};
  std::string block(block_bytes, '\0');
  for (;;) {
    await(tar, tar.output, POLLIN, peer);
    const auto count = ::read(tar.output.get(), block.data(), block.size());
    if (count <= 0) break;
    if (!peer.has_begun())
      peer.begin(
          {200, {{"Content-Type", "application/x-tar"}, {"Content-Disposition", "attachment"}}},
          std::nullopt);
    peer.write({block.data(), static_cast<std::size_t>(count)});
  }
  require_success(tar, peer, 1);
  peer.finish();
}

void upload_archive(const transfer_order& order) {
  auto& peer = order.peer;
  const auto& place = order.place;
  const auto folder = place.roots.locate_writable(order.path, os::entry_kind::folder);
  require_room(place, peer.body_size().value_or(0));
  std::string start;
  for (auto part = peer.read(); (start += part).size() < magic_bytes && !part.empty();)
    part = peer.read();
  const os::working_folder made{folder.root, folder.path, os::parents::create};
  std::vector<std::string> words{"--extract", "--file=-", "--no-same-owner"};
  for (const auto& [magic, option] : compressions) {
    if (start.starts_with(magic)) words.emplace_back(option);
  }
  os::piped_command tar{place.keeper, tar_in(folder, words, place)};
  for (std::string_view part = start; !part.empty() && feed(tar, part, peer);) part = peer.read();
  tar.input = {};
  require_success(tar, peer, 0);
  peer.respond(http::json_response(200, to_line({{"path", folder.shown()}})));
}

}  // namespace bulkhead
