#include <unistd.h>

#include "base/draft.hpp"
#include "features/host/api/transfers.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t block_bytes = 128 * kib;
constexpr std::uint64_t between_room_checks = mib;
constexpr milliseconds turn_patience{30'000};

/// No walk finds a file that has no name, so its bytes are added to what one finds.
std::uint64_t fill(int file, http_transfer& peer, const std::string& shown,
                   const workspace& place) {
  std::uint64_t size = 0;
  std::uint64_t checked_size = 0;
  for (auto part = peer.read(); !part.empty(); part = peer.read()) {
    size += part.size();
    if (size - checked_size >= between_room_checks) require_room(place, checked_size = size);
    os::write_all(file, part, shown);
  }
  require_room(place, size);
  return size;
}

}  // namespace

void download_file(http_transfer& peer, const std::string& path, const workspace& place) {
  const auto entry = place.roots.locate(path);
  if (S_ISDIR(entry.status().st_mode))
    throw failure{error_class::invalid_argument, "That is a folder. Add ?format=tar to get it."};
  const auto file = os::open_regular(entry);
  // A browser must not take a tenant's file for one of the host's own pages.
  peer.begin({{"Content-Type", "application/octet-stream"}, {"Content-Disposition", "attachment"}},
             file.size());
  for (std::uint64_t sent = 0; sent < file.size();) {
    const auto part = os::read_at(file.handle.get(), sent,
                                  std::min<std::uint64_t>(block_bytes, file.size() - sent));
    if (part.empty()) throw failure{error_class::conflict, "The file shrank as it was sent."};
    peer.write(part);
    sent += part.size();
  }
}

void upload_file(http_transfer& peer, const std::string& path, const workspace& place) {
  if (path.ends_with('/') || path == ".")
    throw failure{error_class::invalid_argument,
                  "That names a folder. Name a file, or add ?format=tar."};
  auto file = place.roots.locate_writable(path);
  const auto shown = file.shown();
  if (const auto status = file.root.status(file.path)) os::require_regular(*status, shown);
  require_room(place, peer.body_size().value_or(0));
  std::optional<changes::store> kept;
  std::optional<changes::recorder> recorder;
  if (place.changes)
    file.root.recorder =
        &recorder.emplace(kept.emplace(*place.changes),
                          changes::heading{changes::new_change_id(), "upload"}, place.secrets);
  json result{{"path", shown}};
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
    result["size"] = fill(next->get(), peer, shown, place);
    os::checked(::fsync(next->get()), shown);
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
  peer.respond(http::json_response(result["replaced"] ? 200 : 201, to_line(result)));
}

}  // namespace bulkhead
