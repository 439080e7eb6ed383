#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include "base/draft.hpp"
#include "changes/undo/rollback.hpp"
#include "features/host/api/transfers.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t block_bytes = 128 * kib;
constexpr std::uint64_t between_room_checks = mib;
constexpr milliseconds turn_patience{30'000};

/// Room for a draft, which other uploads must leave free for as long as this lives.
class reservation {
 public:
  explicit reservation(const transfer_order& order) : order_(order) {}
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation() { order_.unnamed_bytes -= size_; }

  void grow_to(std::uint64_t size) {
    if (size <= size_) return;
    const auto all = order_.unnamed_bytes += size - size_;
    size_ = size;
    require_room(order_.place, all);
  }

 private:
  const transfer_order& order_;
  std::uint64_t size_ = 0;
};

std::uint64_t fill(int file, http_transfer& peer, reservation& room, const std::string& shown) {
  std::uint64_t size = 0;
  for (auto part = peer.read(); !part.empty(); part = peer.read()) {
    size += part.size();
    room.grow_to(size / between_room_checks * between_room_checks);
    os::write_all(file, part, shown);
  }
  room.grow_to(size);
  return size;
}

}  // namespace

std::optional<byte_range> range_in(const http::header_list& headers, std::uint64_t size) {
  static const RE2 form{R"(bytes=(\d+)-(\d{0,18}))"};
  std::uint64_t first = 0;
  std::string last;
  if (headers.get("If-Range") ||
      !RE2::FullMatch(std::string{headers.get("Range").value_or("")}, form, &first, &last))
    return std::nullopt;
  const auto end = last.empty() ? size : std::min<std::uint64_t>(std::stoull(last) + 1, size);
  return first < end ? std::optional{byte_range{first, end}} : std::nullopt;
}

void download_file(const transfer_order& order) {
  auto& peer = order.peer;
  const auto& place = order.place;
  const auto entry = place.roots.locate(order.path);
  if (S_ISDIR(entry.status().st_mode))
    throw failure{error_class::invalid_argument, "That is a folder. Add ?format=tar to get it."};
  const auto file = os::open_regular(entry);
  // A browser must not take a tenant's file for one of the host's own pages.
  http::response head{200,
                      {{"Content-Type", "application/octet-stream"},
                       {"Content-Disposition", "attachment"},
                       {"Accept-Ranges", "bytes"}}};
  const auto range = range_in(order.headers, file.size());
  const auto [first, end] = range.value_or(byte_range{0, file.size()});
  if (range) {
    head.status = 206;
    head.headers.emplace_back("Content-Range",
                              fmt::format("bytes {}-{}/{}", first, end - 1, file.size()));
  }
  peer.begin(head, end - first);
  for (auto sent = first; sent < end;) {
    const auto part =
        os::read_at(file.handle.get(), sent, std::min<std::uint64_t>(block_bytes, end - sent));
    if (part.empty()) throw failure{error_class::conflict, "The file shrank as it was sent."};
    peer.write(part);
    sent += part.size();
  }
}

void upload_file(const transfer_order& order) {
  auto& peer = order.peer;
  const auto& place = order.place;
  if (order.path.ends_with('/') || order.path == ".")
    throw failure{error_class::invalid_argument,
                  "That names a folder. Name a file, or add ?format=tar."};
  auto file = place.roots.locate_writable(order.path);
  const auto shown = file.shown();
  if (const auto status = file.root.status(file.path)) os::require_regular(*status, shown);
  reservation room{order};
  room.grow_to(std::min<std::uint64_t>(peer.body_size().value_or(0), 2 * huge_bytes));
  std::optional<changes::store> kept;
  std::optional<changes::recorder> recorder;
  if (place.changes)
    file.root.recorder =
        &recorder.emplace(kept.emplace(*place.changes),
                          changes::heading{changes::new_change_id(), "upload"}, place.secrets);
  json result{{"path", shown}};
  os::descriptor no_undo;
  {
    const std::string parent{os::folder_of(file.path)};
    const std::string name{os::name_in_folder(file.path)};
    const os::working_folder folder{file.root, parent, os::parents::create};
    // Others may change the folder while the bytes arrive.
    const auto in_turn = [&](auto step) {
      os::working_folder turn{file.root, parent, os::parents::must_exist};
      turn.take_turn({{}, steady_clock::now() + turn_patience});
      step();
    };
    std::optional<os::draft> next;
    in_turn([&] { next.emplace(folder.get(), 0666, shown); });
    result["size"] = fill(next->get(), peer, room, shown);
    os::checked(::fsync(next->get()), shown);
    const os::patience for_undo{{}, steady_clock::now() + turn_patience};
    if (kept) no_undo = changes::hold_off_undos(*kept, [&] { return for_undo.has_run_out(); });
    in_turn([&] {
      const auto watch = os::about_to(changes::intent::rewrite, file.root, file.path);
      const auto old = file.root.status(file.path);
      result["replaced"] = old.has_value();
      if (!old) return next->publish(name);
      os::require_regular(*old, shown);
      os::copy_metadata(-1, *old, next->get(), shown);
      next->publish_over(name, place.settings.state_dir);
    });
    os::checked(::fsync(folder.get()), shown);
  }
  if (recorder) recorder->finish();
  no_undo = {};
  peer.respond(http::json_response(result["replaced"] ? 200 : 201, to_line(result)));
}

}  // namespace bulkhead
