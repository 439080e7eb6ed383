// What a damaged job folder or a broken channel may hold.
#include "keeper/protocol.hpp"
#include "keeper/terminal_protocol.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

/// Fields either are refused, or give a value that is stored and read again as it is.
template <class Reader>
void check_reader(const os::record& fields, Reader read) {
  std::optional<os::record> stored;
  try {
    stored = os::to_record(read(fields));
  } catch (const os::record::malformed&) {
    return;
  }
  assert(os::to_record(read(*stored)) == *stored);
}

std::optional<os::record> next_record(std::string_view& bytes) try {
  return os::record::take(bytes);
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  auto bytes = input.rest();
  while (const auto fields = next_record(bytes)) {
    const auto encoded = fields->encode();
    std::string_view again = encoded;
    const auto reread = os::record::take(again);
    assert(reread == fields && again.empty());

    check_reader(*fields, os::read_launch);
    check_reader(*fields, os::read_exit);
    check_reader(*fields, os::read_input);
    check_reader(*fields, os::read_receipt);
    check_reader(*fields, os::read_view);
    check_reader(*fields, os::read_start_marker);
    check_reader(*fields, os::read_attached_request);
    check_reader(*fields, os::read_attached_report);
  }
  return 0;
}
