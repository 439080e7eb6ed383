// Any file, as the file tools decode it, edit it and read its references.
#include <algorithm>

#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/files/search/references.hpp"
#include "tools/files/text/decoder.hpp"
#include "tools/files/text/diff.hpp"
#include "tools/files/text/redacted_text.hpp"
#include "tools/files/walk/lookalike.hpp"

using namespace bulkhead;

namespace {

void check_decoding(fuzz_input input) {
  constexpr std::array encodings{"", "utf-16", "utf-32be", "windows-1252", "shift_jis", "gb18030"};
  const char* encoding = encodings.at(input.take_number() % encodings.size());
  const auto budget = input.take_number() + 8;
  const files::decoder decoder{encoding, input.rest()};
  const auto bytes = input.rest().substr(decoder.mark_bytes());
  std::string joined;
  for (auto rest = bytes; !rest.empty();) {
    const auto page = decoder.decode(rest, budget, false);
    assert(page.consumed > 0 && page.text.size() <= budget && is_utf8(page.text));
    joined += page.text;
    rest.remove_prefix(page.consumed);
  }
  assert(joined == decoder.decode(bytes, SIZE_MAX, false).text);
}

/// With its pipes for line ends, since the input is taken apart by lines.
std::string take_text(fuzz_input& input) {
  std::string text{input.take_line()};
  std::ranges::replace(text, '|', '\n');
  return text;
}

void check_editing(fuzz_input input) try {
  static const os::secret_mask secrets{{"tok-12345", "key-67890"}};
  constexpr std::size_t max_diff_bytes = 500;
  const bool is_for_all = input.take_number() % 2 == 0;
  const std::vector<files::edit> edits{{take_text(input), take_text(input), is_for_all}};
  if (edits.front().old_text.empty()) return;  // The tool refuses that.
  const files::redacted_text file{std::string{input.rest()}, secrets, edits};
  assert(file.restore(file.text(), {{0, 0, file.text().size()}}).text == input.rest());

  const auto edited = files::apply_edits(file.text(), edits, 100'000, {});
  for (const auto& [before, after, size] : edited.kept)
    assert(file.text().compare(before, size, edited.bytes, after, size) == 0);
  assert(files::diff_of(file.text(), edited, max_diff_bytes).text.size() <= max_diff_bytes);
  file.restore(edited.bytes, edited.kept);
} catch (const failure& refused) {
  assert(refused.message.starts_with("Nothing was written"));
}

void check_lookalikes(fuzz_input input) {
  const auto wanted = take_text(input);
  const auto found = files::find_lookalike(input.rest(), wanted);
  assert(input.rest().find(found) != std::string_view::npos);
  assert(!files::difference_between(wanted, wanted));
  files::difference_between(wanted, found);
}

void check_references(fuzz_input input) {
  constexpr std::array paths{"a/b.md", "a/b.c", "a/b.py", "a/b.ts"};
  const std::string path = paths.at(input.take_number() % paths.size());
  const auto found = files::references_in(input.rest(), path,
                                          [](const auto& each) { return each.size() % 2 == 0; });
  for (const auto& each : found.paths) assert(each.names(each.path, path));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_decoding, check_editing, check_lookalikes, check_references});
  return 0;
}
