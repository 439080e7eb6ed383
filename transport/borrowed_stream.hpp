#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "base/descriptor.hpp"

namespace bulkhead {

/// Asio makes a descriptor non-blocking, which a terminal's shell would then have to live with.
class borrowed_stream : public boost::asio::posix::stream_descriptor {
 public:
  borrowed_stream(boost::asio::io_context& context, os::descriptor fd)
      : basic_stream_descriptor(context, fd.release()), flags_(::fcntl(native_handle(), F_GETFL)) {}
  borrowed_stream(const borrowed_stream&) = delete;
  borrowed_stream& operator=(const borrowed_stream&) = delete;
  ~borrowed_stream() { ::fcntl(native_handle(), F_SETFL, flags_); }

 private:
  int flags_;
};

}  // namespace bulkhead
