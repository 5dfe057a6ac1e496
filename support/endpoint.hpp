#pragma once

#include <string_view>

namespace braggd {

/// As in tcp://[::1]:31001. ZeroMQ must be told, and would prefer IPv6 for every host name if it always were.
inline bool is_ipv6(std::string_view endpoint) { return endpoint.find('[') != std::string_view::npos; }

}  // namespace braggd
