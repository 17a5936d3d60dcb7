#include "pmd/ethdev/ip.hpp"

#include <algorithm>

namespace railyard::ethdev {
namespace {

using NetworkWriter = Writer<ByteOrder::big>;
using NetworkReader = Reader<ByteOrder::big>;

constexpr std::uint16_t ipv4_type = 0x0800;
constexpr std::uint16_t arp_type = 0x0806;
constexpr std::uint8_t ecn_capable = 0b10;
constexpr std::uint8_t ecn_congested = 0b11;
constexpr std::uint16_t dont_fragment = 0x4000;
constexpr std::uint16_t fragment_bits = 0x3fff;

constexpr std::size_t ip_length_at = ethernet_header_size + 2;
constexpr std::size_t ip_checksum_at = ethernet_header_size + 10;
constexpr std::size_t udp_length_at = ethernet_header_size + ip_header_size + 4;

// Ethernet, IPv4, and the sizes of their addresses.
constexpr std::uint64_t arp_prefix = 0x0001'0800'0604'0000;
constexpr std::uint64_t arp_request = 1;
constexpr std::uint64_t arp_reply = 2;
constexpr std::size_t arp_size = 28;

std::uint32_t sum_of_ip_header(const std::byte* frame) {
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < ip_header_size; at += 2) {
    sum += load<std::uint16_t, ByteOrder::big>(frame + ethernet_header_size + at);
  }
  return sum;
}

std::uint16_t checksum_of(std::uint32_t sum) {
  sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(~(sum + (sum >> 16)));
}

Mac take_mac(NetworkReader& in) {
  Mac mac;
  std::memcpy(mac.data(), in.take(mac.size()).data(), mac.size());
  return mac;
}

}  // namespace

Envelope::Envelope(const Station& from, const Station& to, unsigned lane) {
  NetworkWriter out(bytes_.data());
  out.put(to.mac);
  out.put(from.mac);
  out.put<std::uint16_t>(ipv4_type);

  out.put<std::uint8_t>(0x45);  // version 4, no options
  out.put<std::uint8_t>(ecn_capable);
  out.zero(4);  // length, id
  out.put<std::uint16_t>(dont_fragment);
  out.put<std::uint8_t>(64);  // time to live
  out.put<std::uint8_t>(17);  // UDP
  out.zero(2);                // checksum
  out.put<std::uint32_t>(from.ip);
  out.put<std::uint32_t>(to.ip);

  const auto port = static_cast<std::uint16_t>(first_udp_port + lane);
  out.put<std::uint16_t>(port);
  out.put<std::uint16_t>(port);
  ip_sum_ = sum_of_ip_header(bytes_.data());
}

void Envelope::write(std::byte* frame, std::size_t frame_size, bool with_ip_checksum) const {
  std::memcpy(frame, bytes_.data(), bytes_.size());
  const auto ip_length = static_cast<std::uint16_t>(frame_size - ethernet_header_size);
  store<std::uint16_t, ByteOrder::big>(frame + ip_length_at, ip_length);
  store<std::uint16_t, ByteOrder::big>(frame + udp_length_at, ip_length - ip_header_size);
  if (with_ip_checksum) {
    store<std::uint16_t, ByteOrder::big>(frame + ip_checksum_at, checksum_of(ip_sum_ + ip_length));
  }
}

bool read_datagram(Bytes frame, bool check_ip, Datagram& datagram) {
  NetworkReader in(frame);
  in.take(sizeof(Mac));
  datagram.from.mac = take_mac(in);
  in.take(3);  // type, version
  datagram.met_congestion = (in.take<std::uint8_t>() & ecn_congested) == ecn_congested;
  const std::size_t ip_length = in.take<std::uint16_t>();
  in.take(2);  // id
  const bool is_fragment = (in.take<std::uint16_t>() & fragment_bits) != 0;
  in.take(4);  // time to live, protocol, checksum
  datagram.from.ip = in.take<std::uint32_t>();
  datagram.to_ip = in.take<std::uint32_t>();
  datagram.from_port = in.take<std::uint16_t>();
  in.take(2);  // the lane's port
  const std::size_t udp_length = in.take<std::uint16_t>();
  in.take(2);  // checksum: ours covers more

  if (is_fragment || udp_length < udp_header_size || ip_length != ip_header_size + udp_length ||
      !in.has(udp_length - udp_header_size)) {
    return false;
  }
  datagram.payload = in.take(udp_length - udp_header_size);
  return !check_ip || checksum_of(sum_of_ip_header(frame.data())) == 0;
}

std::optional<Arp> Arp::read(Bytes frame) {
  NetworkReader in(frame);
  if (!in.has(ethernet_header_size + arp_size)) return std::nullopt;
  in.take(2 * sizeof(Mac));
  if (in.take<std::uint16_t>() != arp_type) return std::nullopt;
  const std::uint64_t operation = in.take<std::uint64_t>() ^ arp_prefix;
  if (operation != arp_request && operation != arp_reply) return std::nullopt;
  return Arp{operation == arp_request,
             {take_mac(in), in.take<std::uint32_t>()},
             {take_mac(in), in.take<std::uint32_t>()}};
}

void Arp::write(std::byte* frame) const {
  Mac broadcast;
  broadcast.fill(std::byte{0xff});
  NetworkWriter out(frame);
  out.put(is_request ? broadcast : target.mac);
  out.put(sender.mac);
  out.put<std::uint16_t>(arp_type);
  out.put<std::uint64_t>(arp_prefix | (is_request ? arp_request : arp_reply));
  for (const Station& station : {sender, target}) {
    out.put(station.mac);
    out.put<std::uint32_t>(station.ip);
  }
  out.zero(frame_size - ethernet_header_size - arp_size);
}

}  // namespace railyard::ethdev
