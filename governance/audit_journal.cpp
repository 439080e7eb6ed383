#include "governance/audit_journal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "base/random_id.hpp"
#include "base/sizes.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/// How much of each journal is in the chain. It is committed together with those events.
constexpr record_kind progress_records{"audit_journal"};
constexpr std::size_t max_file_bytes = mib;

std::string line_of(const audit_event& event) {
  return to_line(json::array({event.who, event.what, event.target, event.why, event.details,
                              event.outcome, event.at.time_since_epoch().count()})) +
         '\n';
}

/// A last line without its end is left: its write has not returned, so nothing was done on it.
void append_new_lines(registry::transaction& change, const std::string& name,
                      const os::descriptor& file) {
  const auto progress = change.get(progress_records, name);
  const auto start = progress ? progress->value("bytes", off_t{0}) : 0;
  os::checked(::lseek(file.get(), start, SEEK_SET), name);
  const auto text = os::read_to_end(file.get());
  std::size_t taken = 0;
  for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n', taken)) {
    append_journal_line(change, std::string_view{text}.substr(taken, end - taken));
    taken = end + 1;
  }
  if (taken == 0) return;
  change.put(progress_records, name,
             {{"name", name}, {"bytes", start + static_cast<off_t>(taken)}});
}

void forget_deleted(registry::transaction& change, const std::string& folder,
                    const std::set<std::string>& present) {
  for (const auto& progress : change.all(progress_records)) {
    const auto name = progress.value("name", "");
    if (present.contains(name)) continue;
    os::sync_path(folder);  // Or a power cut could bring the file back, to be taken again.
    change.erase(progress_records, name);
  }
}

}  // namespace

void append_journal_line(registry::transaction& change, std::string_view line) try {
  const auto fields = json::parse(line);
  append_audit(change, {fields.at(0), fields.at(1), fields.at(2), fields.at(3), fields.at(4),
                        fields.at(5).get_ref<const std::string&>(),
                        timestamp{milliseconds{fields.at(6).get<std::int64_t>()}}});
} catch (const json::exception&) {
  append_audit(change, {.who = "bulkhead",
                        .what = "audit_loss",
                        .why = "A line of a journal was damaged, as by a power cut."});
}

// A synced commit would take longer than the call that it records.
void audit_journal::append(const audit_event& event) {
  const auto line = line_of(event);
  if (!file_ || file_bytes_ >= max_file_bytes) {
    file_ = create_locked();
    file_bytes_ = 0;
  }
  try {
    os::write_all(file_.get(), line, folder_);
  } catch (const std::system_error&) {
    close();  // Nothing may follow a part of a line.
    throw;
  }
  file_bytes_ += line.size();
}

os::descriptor audit_journal::create_locked() {
  os::make_private_folders(folder_);
  // Journals are taken in order of name, so ours must rise even if the clock is set back.
  named_at_ = std::max(wall_clock_now(), named_at_ + milliseconds{1});
  for (;;) {
    const auto path = fmt::format("{}/{:015}-{}", folder_, named_at_.time_since_epoch().count(),
                                  os::random_token(8));
    auto file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
    // Until it is locked, `commit_journals` may take it for a closed one.
    if (os::try_lock(file) && fs::exists(path)) return file;
  }
}

void commit_journals(const registry& store) try {
  const auto folder = store.journals();
  if (!fs::exists(folder) || fs::is_empty(folder)) return;
  auto change = store.write();
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator{folder}) names.insert(entry.path().filename());
  forget_deleted(change, folder, names);
  std::vector<std::pair<std::string, os::descriptor>> closed;  // Locked until they are deleted.
  for (const auto& name : names) {
    auto path = fmt::format("{}/{}", folder, name);
    auto file = os::open_if_exists(path, O_RDWR);
    if (!file) continue;
    const bool is_closed = os::try_lock(file);  // Before the read, which then misses nothing.
    append_new_lines(change, name, file);
    if (is_closed) closed.emplace_back(std::move(path), std::move(file));
  }
  change.commit();
  for (const auto& [path, lock] : closed) ::unlink(path.c_str());
} catch (const std::system_error& error) {
  throw failure{error_class::storage_failed,
                fmt::format("The audit journals cannot be read: {}.", error.what())};
}

}  // namespace bulkhead
