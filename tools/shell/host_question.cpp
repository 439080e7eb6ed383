#include "tools/shell/host_question.hpp"

#include <fmt/core.h>

#include "base/user.hpp"
#include "base/utf8.hpp"
#include "governance/host_grants.hpp"
#include "sandbox/network/gate_protocol.hpp"

namespace bulkhead {
namespace {

constexpr const char* answer_method = "hosts/answer";

tool_result remember(const std::string& label, const std::string& answer, const workspace& place) {
  const auto keep = answer == "yes" ? allow_host : answer == "no" ? refuse_host : leave_unanswered;
  keep(place.state, *place.sandbox->grants,
       {place.settings.roots.front(), label, os::user_name(), "through the client"});
  return {};
}

}  // namespace

side_question question_about_host(const std::string& label, const workspace& place) {
  return {fmt::format("Let the commands in {} {}? A yes or a no is remembered, and `bulkhead allow "
                      "--list` shows it.",
                      printable(place.settings.roots.front().native()), deed_of_host(label)),
          answer_method, label, os::answer_patience};
}

tool host_answer(const workspace& place) {
  return {.name = answer_method,
          .parameters = {{"subject", value_kind::text, "", true},
                         {"answer", value_kind::text, "", true}},
          .plan = [&place](const arguments& given) {
            const auto work = [label = *given.text("subject"), answer = *given.text("answer"),
                               &place](const auto&) { return remember(label, answer, place); };
            // It takes no slot, since the calls that hold them may all be waiting for it.
            return call_plan{
                .needs_slot = false, .run = [work](call& self) {
                  self.offload(work, [&self](tool_result done) { self.finish(std::move(done)); });
                }};
          }};
}

}  // namespace bulkhead
