#include "config/host.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/number.hpp"
#include "config/spelling.hpp"

namespace railyard::config {
namespace {

/// Empty unless the address is IPv4 or IPv6.
Bytes ip_bytes(const sockaddr* address) {
  if (address == nullptr) return {};
  if (address->sa_family == AF_INET) {
    return std::as_bytes(std::span(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr, 1));
  }
  if (address->sa_family == AF_INET6) {
    return std::as_bytes(std::span(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, 1));
  }
  return {};
}

unsigned count_ones(Bytes mask) {
  unsigned ones = 0;
  for (const std::byte part : mask) ones += std::popcount(std::to_integer<unsigned>(part));
  return ones;
}

bool is_ipv4(const Address& address) {
  return !address.ip.is_large();
}

bool is_ipv4_loopback(const Address& address) {
  return is_ipv4(address) && address.ip.address32() >> 24 == IN_LOOPBACKNET;
}

bool is_global_ipv6(const Address& address) {
  in6_addr ip{};
  std::memcpy(&ip, address.ip.address().data(), sizeof ip);
  return !IN6_IS_ADDR_LINKLOCAL(&ip) && !IN6_IS_ADDR_LOOPBACK(&ip);
}

std::string to_string(const Address& address) {
  return fmt::format("{}/{}", ip_text(address.ip), address.prefix_length);
}

tl::unexpected<Error> no_such_interface(const Host& host, std::string_view name) {
  std::vector<std::string_view> names;
  for (const HostInterface& interface : host) names.emplace_back(interface.name);
  if (names.empty()) return failure("the host has no interface with an IP address");
  return failure(R"(the host has no interface "{}" with an IP address; the nearest is "{}")", name,
                 nearest(name, names));
}

}  // namespace

std::string ip_text(const Nid& nid) {
  const std::string text = to_string(nid);
  return text.substr(0, text.find('@'));
}

Result<Address> Address::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const Result<Nid> ip = Nid::parse(fmt::format("{}@tcp", text.substr(0, slash)));
  if (!ip) return failure(R"("{}" is not an IP address with a prefix, like "10.2.0.5/16")", text);
  if (slash == std::string_view::npos) {
    return failure(R"("{0}" needs the length of its subnet's prefix, as in "{0}/24")", text);
  }
  const auto length = parse_number<unsigned>(text.substr(slash + 1));
  const std::size_t bits = 8 * ip->address().size();
  if (!length || *length > bits) {
    return failure(R"("{}" must end in a prefix length from 0 to {})", text, bits);
  }
  return Address{*ip, *length};
}

Result<HostInterface> HostInterface::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return failure(R"("{}" is not an interface and its address, like "eth0=10.2.0.5/16")", text);
  }
  const Result<Address> address = Address::parse(text.substr(equals + 1));
  if (!address) return failure(address);
  return HostInterface{std::string(text.substr(0, equals)), *address};
}

Result<Host> this_host() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return failure("cannot list the interfaces: {}", errno_text());
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);

  Host host;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const Bytes ip = ip_bytes(entry->ifa_addr);
    if (ip.empty()) continue;
    host.push_back({entry->ifa_name, {Nid(Net{}, ip), count_ones(ip_bytes(entry->ifa_netmask))}});
  }
  return host;
}

Result<Address> resolve(const Host& host, std::string_view name,
                        const std::optional<Address>& wanted) {
  std::vector<Address> owned;
  for (const HostInterface& interface : host) {
    if (interface.name == name) owned.push_back(interface.address);
  }
  if (owned.empty()) return no_such_interface(host, name);

  if (wanted) {
    // The loopback interface answers to all of 127/8, though it lists one address.
    const auto answers = [&](const Address& own) {
      return own.ip == wanted->ip || (is_ipv4_loopback(own) && is_ipv4_loopback(*wanted));
    };
    if (std::ranges::any_of(owned, answers)) return *wanted;
    return failure(R"(interface "{}" does not have the address {}; its first is {})", name,
                   to_string(*wanted), to_string(owned.front()));
  }
  for (const auto suits : {is_ipv4, is_global_ipv6}) {
    if (const auto found = std::ranges::find_if(owned, suits); found != owned.end()) return *found;
  }
  return failure("interface \"{}\" has neither an IPv4 nor a global IPv6 address", name);
}

}  // namespace railyard::config
