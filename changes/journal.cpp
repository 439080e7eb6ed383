#include "changes/journal.hpp"

#include <algorithm>
#include <system_error>

#include "base/path.hpp"
#include "base/random_id.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

using os::record;

constexpr std::string_view id_prefix = "chg_";
constexpr std::size_t id_bytes = 24;
constexpr std::size_t max_heading_bytes = 64 * kib;

heading read_heading(const record& fields) {
  return {.id = fields.text("id"),
          .source = fields.text("source"),
          .subject = fields.text("subject"),
          .started_ns = fields.number("started_ns"),
          .roots = fields.every("root"),
          .repositories = fields.every("repository"),
          .limits = {static_cast<std::uint64_t>(fields.number("max_bytes")),
                     milliseconds{fields.number("retention_ms")}}};
}

/// Adds one record after another.
class journal_reader {
 public:
  explicit journal_reader(journal& into)
      : into_(into), id_(std::make_shared<const std::string>(into.head.id)) {}

  void take(const record& fields) {
    const auto& kind = fields.kind();
    if (kind == "step") into_.steps.push_back(read_step(fields));
    if (kind == "ignored") into_.ignored.insert(fields.text("path"));
    if (kind == "gap") into_.gaps.push_back(fields.text("path"));
    if (kind == "half") into_.is_attaching = fields.number("is_attaching") != 0;
    if (kind != "outcome") return;
    const auto number = static_cast<std::size_t>(fields.number("step"));
    if (number >= into_.steps.size()) throw record::malformed{"an outcome has no step"};
    into_.steps[number].after = state_in(fields, "after");
  }

 private:
  file_state state_in(const record& fields, std::string_view name) const {
    auto state = file_state::decode(fields.optional_text(name).value_or(""));
    state.change_id = id_;
    return state;
  }

  step read_step(const record& fields) const {
    step read{.path = fields.text("path"),
              .before = state_in(fields, "before"),
              .from = fields.optional_text("from").value_or(""),
              .moved = state_in(fields, "moved"),
              .at_ns = fields.number("at_ns"),
              .is_output = fields.optional_number("output") == 1};
    if (fields.optional_text("after")) read.after = state_in(fields, "after");
    return read;
  }

  journal& into_;
  std::shared_ptr<const std::string> id_;
};

file_state state_now(const tree& files, const std::string& path, const step& taken,
                     std::int64_t writer_gone_ns) try {
  const auto found = files.find(path);
  if (!found.state.is_file() || taken.is_move()) return found.state;
  if (os::status_of(found.handle.get()).st_ctim.tv_sec > timespec_of(writer_gone_ns).tv_sec)
    return found.state.is_untouched_since(taken.before) ? taken.before : changed_by_another;
  return state_after(taken.before, found, found.open(O_RDONLY));
} catch (const std::system_error&) {
  return taken.before;
}

}  // namespace

std::string change_id_for(std::string_view job_id) {
  return std::string{id_prefix}.append(job_id.substr(job_id.find('_') + 1));
}

std::string job_id_for(std::string_view change_id) {
  return std::string{"job_"}.append(change_id.substr(id_prefix.size()));
}

std::string new_change_id() {
  return change_id_for(os::new_job_id());
}

bool is_change_id(std::string_view text) {
  return text.size() == id_bytes && text.starts_with(id_prefix) &&
         text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz", id_prefix.size()) ==
             std::string_view::npos;
}

std::optional<journal> journal::in_file(const std::string& path) {
  const auto file = os::open_if_exists(path, O_RDONLY);
  if (!file) return std::nullopt;
  const auto state = file_state::of(os::status_of(file.get()));
  const auto bytes = os::read_at(file.get(), 0, state.size);
  std::string_view rest = bytes;
  std::optional<journal> read;
  try {
    const auto first = record::take(rest);
    if (!first) return read;
    read = {.head = read_heading(*first),
            .bytes = bytes.size() - rest.size(),
            .written_ns = state.modified_ns};
    journal_reader reader{*read};
    while (const auto next = record::take(rest)) {
      reader.take(*next);
      read->bytes = bytes.size() - rest.size();
    }
  } catch (const record::malformed&) {
    // A power cut can leave anything after the last sync.
  }
  return read;
}

std::vector<std::size_t> journal::complete_from(const tree& files) {
  std::vector<std::size_t> completed;
  std::vector<const step*> later_moves;  // The last first.
  for (auto number = steps.size(); number-- > 0;) {
    auto& each = steps[number];
    if (!each.after) {
      auto path = each.path;
      std::for_each(later_moves.rbegin(), later_moves.rend(), [&](const step* move) {
        if (os::is_within(path, move->from)) path = moved_with(path, move->from, move->path);
      });
      each.after = state_now(files, path, each,
                             written_ns + std::chrono::nanoseconds{longest_silence}.count());
      completed.push_back(number);
    }
    if (each.is_move() && each.has_moved()) later_moves.push_back(&each);
  }
  return completed;
}

std::optional<heading> heading_in(const std::string& journal_path) try {
  for (const auto size : {2 * kib, max_heading_bytes}) {
    const auto bytes = os::start_of_file(journal_path, size).value_or("");
    std::string_view rest = bytes;
    if (const auto first = record::take(rest)) return read_heading(*first);
  }
  return std::nullopt;
} catch (const record::malformed&) {
  return std::nullopt;
}

record to_record(const heading& head) {
  auto fields = record{"change"}
                    .add("id", head.id)
                    .add("source", head.source)
                    .add("subject", head.subject)
                    .add("started_ns", head.started_ns)
                    .add("max_bytes", head.limits.max_bytes)
                    .add("retention_ms", head.limits.retention.count());
  for (const auto& path : head.roots) fields.add("root", path);
  for (const auto& path : head.repositories) fields.add("repository", path);
  return fields;
}

record to_record(const step& taken) {
  record fields{"step"};
  fields.add("path", taken.path).add("at_ns", taken.at_ns);
  if (taken.before.exists()) fields.add("before", taken.before.encode());
  if (taken.after) fields.add("after", taken.after->encode());
  if (taken.is_move()) fields.add("from", taken.from).add("moved", taken.moved.encode());
  if (taken.is_output) fields.add("output", 1);
  return fields;
}

record outcome_record(std::size_t number, const file_state& after) {
  record fields{"outcome"};
  fields.add("step", number);
  if (after.exists()) fields.add("after", after.encode());
  return fields;
}

record ignored_record(std::string_view path) {
  return record{"ignored"}.add("path", path);
}

record gap_record(std::string_view path) {
  return record{"gap"}.add("path", path);
}

record half_record(bool is_attaching) {
  return record{"half"}.add("is_attaching", is_attaching);
}

file_state state_after(const file_state& before, const found_entry& found,
                       const os::descriptor& file, std::string* bytes) {
  auto after = found.state;
  const auto source = bytes_of(file.get());
  if (before.start > 0 && after.size >= before.start &&
      sample_of(source, 0, before.start) == before.anchor)
    after.start = before.start;
  auto read = describe(after, source);
  if (bytes != nullptr) *bytes = std::move(read);
  return after;
}

}  // namespace bulkhead::changes
