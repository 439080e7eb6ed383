// What a power cut may leave of a change's journal or an audit journal, and a command of git's
// index.
#include <algorithm>

#include "app/temporary_folder.hpp"
#include "base/path.hpp"
#include "changes/effect.hpp"
#include "changes/fingerprint.hpp"
#include "governance/audit_journal.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

std::optional<changes::journal> journal_in(std::string_view bytes) {
  return changes::journal::in_file(os::path_of(os::memory_file(bytes).get()));
}

std::string text_of(const std::vector<changes::step>& steps) {
  std::string text;
  for (const auto& each : steps) text += changes::to_record(each).encode();
  return text;
}

void check_steps(const std::string& records) {
  const auto head = changes::to_record(changes::heading{}).encode();
  const auto read = journal_in(head + records).value();
  const auto stored = text_of(read.steps);
  assert(text_of(journal_in(head + stored)->steps) == stored);
  // A writer cuts off what is damaged before it goes on, and must lose no step by that.
  const auto cut = journal_in((head + records).substr(0, read.bytes)).value();
  assert(cut.bytes == read.bytes && text_of(cut.steps) == stored);

  auto steps = read.steps;
  std::erase_if(steps, [](const changes::step& each) { return !each.after; });
  for (const auto& each : changes::effects_of(steps)) assert(!each.edits.empty());
}

void check_raw_journal(fuzz_input input) try {
  const std::string bytes{input.rest()};
  if (const auto read = journal_in(bytes)) assert(read->bytes <= bytes.size());
  check_steps(bytes);
} catch (const std::runtime_error& refused) {
  assert(std::string_view{refused.what()}.ends_with("from a newer release of Bulkhead"));
}

/// A field has its length in front, so few changes to raw bytes get as far as its value.
void check_framed_journal(fuzz_input input) {
  std::string records;
  while (!input.rest().empty()) {
    os::record fields{"step"};
    fields.add("at_ns", 1);
    for (const char* name : {"path", "before", "after", "from", "moved"})
      fields.add(name, input.take_line());
    records += fields.encode();
  }
  check_steps(records);
}

void check_staged_files(fuzz_input input) {
  const auto index = std::string{"DIRC\0\0\0", 7}.append(input.rest());
  changes::file_state state{.mode = S_IFREG, .size = index.size()};
  changes::describe(state, [&](auto offset, auto size) { return index.substr(offset, size); });
  assert(state.staged.empty() || state.staged.size() == changes::digest_letters);
  assert(changes::file_state::decode(state.encode()).staged == state.staged);
}

/// Each line becomes one event, if only of its loss.
void check_audit_line(fuzz_input input) {
  static const cli::temporary_folder folder{cli::system_temporary_folder()};
  static const registry store{state_folder{folder.path()}};
  auto change = store.write();
  append_journal_line(change, input.take_line());
  assert(change.all(audit_records).size() == 1);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size},
               {check_raw_journal, check_framed_journal, check_staged_files, check_audit_line});
  return 0;
}
