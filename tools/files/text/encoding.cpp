#include "tools/files/text/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

using namespace std::string_view_literals;

struct unicode_form {
  std::string_view name;
  std::string_view bare_name;
  std::string_view mark;
};

// UTF-32LE's mark begins with that of UTF-16LE, so it comes first.
constexpr std::array<unicode_form, 5> unicode_forms{{{"UTF-8", "UTF8", byte_order_mark},
                                                     {"UTF-32LE", "UTF32LE", "\xFF\xFE\0\0"sv},
                                                     {"UTF-32BE", "UTF32BE", "\0\0\xFE\xFF"sv},
                                                     {"UTF-16LE", "UTF16LE", "\xFF\xFE"},
                                                     {"UTF-16BE", "UTF16BE", "\xFE\xFF"}}};

/// Of the forms whose names begin with `family`, the one whose mark `start` has, or else the first.
const unicode_form* form_of(std::string_view family, std::string_view start) {
  const unicode_form* first = nullptr;
  for (const auto& form : unicode_forms) {
    if (!form.bare_name.starts_with(family)) continue;
    if (start.starts_with(form.mark)) return &form;
    if (first == nullptr) first = &form;
  }
  return first;
}

std::shared_ptr<void> open_iconv(const std::string& from, const std::string& to) {
  auto* handle = ::iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) return {};
  return {handle, ::iconv_close};
}

}  // namespace

bool has_wide_mark(std::string_view start) {
  return form_of({}, start) != &unicode_forms.front();
}

text_encoding::text_encoding(const std::string& asked, std::string_view start) {
  auto bare = boost::to_upper_copy(asked);
  std::erase_if(bare, [](char each) { return each == '-' || each == '_' || each == ' '; });
  if (bare == "UCS2" || bare == "UNICODE") bare = "UTF16";
  implies_mark_ = bare == "UTF16" || bare == "UTF32" || bare == "UTF8SIG";
  if (bare == "UTF8SIG") bare = "UTF8";
  if (bare.empty() || implies_mark_ ||
      std::ranges::count(unicode_forms, bare, &unicode_form::bare_name) > 0) {
    name_ = form_of(bare, start)->name;
    return;
  }
  for (const auto& name : {asked, bare}) {
    if (name.find('/') != std::string::npos || !open_iconv(name, "UTF-8")) continue;
    name_ = name;
    return;
  }
  throw failure{error_class::invalid_argument,
                "`encoding` " + in_quotes(asked) +
                    " is not one that iconv knows. Some that it does: latin1, windows-1252, "
                    "utf-16, shift_jis, gb18030."};
}

std::string_view text_encoding::mark() const {
  if (boost::to_upper_copy(name_) == "GB18030") return "\x84\x31\x95\x33";
  const auto form = std::ranges::find(unicode_forms, name_, &unicode_form::name);
  return form == unicode_forms.end() ? std::string_view{} : form->mark;
}

converter::converter(const std::string& from, const std::string& to)
    : handle_(open_iconv(from, to)) {
  if (!handle_) os::throw_errno("iconv from " + from + " to " + to);
}

converter::step converter::convert(std::string_view bytes) const {
  step done;
  auto* input = const_cast<char*>(bytes.data());
  auto left = bytes.size();
  while (left > 0 && done.error == 0) {
    std::array<char, 65536> buffer;
    auto* output = buffer.data();
    auto room = buffer.size();
    const bool failed =
        ::iconv(handle_.get(), &input, &left, &output, &room) == static_cast<std::size_t>(-1);
    if (failed && errno != E2BIG) done.error = errno;
    done.bytes.append(buffer.data(), output);
  }
  done.consumed = bytes.size() - left;
  return done;
}

std::string converter::finish() const {
  std::array<char, 32> buffer{};
  auto* output = buffer.data();
  auto room = buffer.size();
  ::iconv(handle_.get(), nullptr, nullptr, &output, &room);
  return {buffer.data(), output};
}

}  // namespace bulkhead::files
