// Recognises ZeroMQ endpoints that need IPv6.
#pragma once

#include <string_view>

namespace braggd {

/// Whether an endpoint has an IPv6 address, as in tcp://[::1]:31001. ZeroMQ's IPv6 option is set only for
/// such endpoints, because with that option ZeroMQ prefers IPv6 for every host name.
inline bool is_ipv6(std::string_view endpoint) { return endpoint.find('[') != std::string_view::npos; }

}  // namespace braggd
