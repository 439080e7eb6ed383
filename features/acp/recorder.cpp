#include "features/acp/recorder.hpp"

#include "base/digest.hpp"
#include "base/random_id.hpp"

namespace bulkhead::acp {

recorder::recorder(const registry& store, std::string workspace,
                   const std::vector<std::string>& secrets)
    : store_(store),
      workspace_(std::move(workspace)),
      run_("acp_" + os::random_token(12)),
      secrets_(secrets) {}

std::string recorder::record(const char* sender, const event& message,
                             const std::string& request_hash) {
  store_.read();  // It throws if the registry has been deleted, and the journal with it.
  auto cleaned = message.payload;
  secrets_.clean(cleaned, true);
  auto hash = hash_of(message.payload);
  const bool is_refusal =
      std::string_view{sender} == "bulkhead" && message.shape == event::form::error;
  json details{{"run", run_},
               {"kind", kind_of(message)},
               {"sequence", ++sequence_},
               {"payload_sha256", hash},
               {"secret_detected", cleaned != message.payload},
               {"redacted", true}};
  if (!request_hash.empty()) details["request_sha256"] = request_hash;
  if (is_refusal)
    set_if_present(details, "error_class",
                   get_if_present<std::string>(member(message.payload, "data"), "class"));
  queue_.add({sender, "acp_event", workspace_, std::string{kind_of(message)}, std::move(details),
              is_refusal ? "denied" : "seen"});
  return hash;
}

}  // namespace bulkhead::acp
