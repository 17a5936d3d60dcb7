// The layout, in the sender's byte order:
//
//   magic, features, pid, count                        4 bytes each
//   count × (64-bit NID, status, spare)                the first is the loopback
//   (status, large NID cut off after its address)...   up to the size in the loopback's spare
#include "lnet/discovery/ping_buffer.hpp"

#include <algorithm>

#include "lnet/wire_header.hpp"

namespace railyard::lnet {
namespace {

constexpr std::uint32_t ping_magic = 0x70696e67;
constexpr std::uint32_t status_up = 0x15aac0de;
constexpr std::size_t preamble_size = 16;
constexpr std::size_t entry_size = 16;
constexpr std::size_t status_size = 4;

namespace feature {
constexpr std::uint32_t statuses = 0x02;
constexpr std::uint32_t no_routing = 0x04;
constexpr std::uint32_t multi_rail = 0x08;
constexpr std::uint32_t discovery = 0x10;
constexpr std::uint32_t large_nids = 0x20;
constexpr std::uint32_t large_primary = 0x40;
}  // namespace feature

using Decoded = tl::expected<PingBuffer, PingBuffer::Refusal>;

Decoded refusal(std::size_t needs = 0) {
  return tl::unexpected(PingBuffer::Refusal{needs});
}

std::size_t large_entry_size(const Nid& nid) {
  return status_size + (4 + nid.address().size() + 3) / 4 * 4;
}

bool read_large_entries(Bytes bytes, std::vector<Nid>& nids) {
  while (bytes.size() > status_size) {
    const Nid nid = read_large_nid(bytes.subspan(status_size));
    if (nid.is_any() || large_entry_size(nid) > bytes.size()) return false;
    nids.push_back(nid);
    bytes = bytes.subspan(large_entry_size(nid));
  }
  return bytes.empty();
}

template <ByteOrder Order>
Decoded decode_in(Bytes bytes) {
  Reader<Order> in(bytes);
  const auto word = [&] { return in.template take<std::uint32_t>(); };
  const auto nid4 = [&] { return from_nid4(in.template take<std::uint64_t>()); };
  if (word() != ping_magic) return refusal();
  const std::uint32_t features = word();
  word();  // the pid
  const std::size_t count = word();
  if ((features & feature::statuses) == 0 || count == 0 || nid4() != Nid::loopback())
    return refusal();

  PingBuffer buffer{.sequence = word(),
                    .is_multi_rail = (features & feature::multi_rail) != 0,
                    .discovers = (features & feature::discovery) != 0,
                    .routes = (features & feature::no_routing) == 0};
  const std::size_t stated_size = word();
  const std::size_t small_size = preamble_size + count * entry_size;
  const std::size_t size = (features & feature::large_nids) != 0 ? stated_size : small_size;
  if (size < small_size || size > PingBuffer::max_size) return refusal();
  if (size > bytes.size()) return refusal(size);

  std::vector<Nid>& nids = buffer.nids;
  for (; nids.size() + 1 < count; in.take(entry_size - sizeof(std::uint64_t))) {
    if (nids.emplace_back(nid4()).is_any()) return refusal();
  }
  if (!read_large_entries(in.take(size - small_size), nids) || nids.size() > max_nids_per_node)
    return refusal();
  if ((features & feature::large_primary) != 0 && nids.size() >= count) {
    const auto primary = nids.begin() + static_cast<std::ptrdiff_t>(count - 1);
    std::rotate(nids.begin(), primary, primary + 1);
  }
  return buffer;
}

std::uint32_t features_of(const PingBuffer& buffer) {
  const bool has_large = std::ranges::any_of(buffer.nids, &Nid::is_large);
  return feature::statuses | (buffer.routes ? 0 : feature::no_routing) |
         (buffer.is_multi_rail ? feature::multi_rail : 0) |
         (buffer.discovers ? feature::discovery : 0) | (has_large ? feature::large_nids : 0) |
         (has_large && buffer.nids.front().is_large() ? feature::large_primary : 0);
}

}  // namespace

Decoded PingBuffer::decode(Bytes bytes) {
  if (bytes.size() < preamble_size + entry_size) return refusal();
  return load<std::uint32_t>(bytes.data()) == ping_magic ? decode_in<ByteOrder::little>(bytes)
                                                         : decode_in<ByteOrder::big>(bytes);
}

std::vector<std::byte> PingBuffer::encode() const {
  std::uint32_t count = 1;
  std::size_t size = preamble_size + entry_size;
  for (const Nid& nid : nids) {
    count += nid.is_large() ? 0 : 1;
    size += nid.is_large() ? large_entry_size(nid) : entry_size;
  }

  std::vector<std::byte> bytes(size);
  Writer<ByteOrder::native> out(bytes.data());
  const auto put_entry = [&](const Nid& nid, std::uint32_t status, std::size_t spare) {
    out.put<std::uint64_t>(to_nid4(nid));
    out.put<std::uint32_t>(status);
    out.put<std::uint32_t>(static_cast<std::uint32_t>(spare));
  };
  const std::uint32_t features = features_of(*this);
  for (const std::uint32_t word : {ping_magic, features, lustre_pid, count})
    out.put<std::uint32_t>(word);
  put_entry(Nid::loopback(), sequence, (features & feature::large_nids) != 0 ? size : 0);
  for (const Nid& nid : nids) {
    if (!nid.is_large()) put_entry(nid, status_up, 0);
  }
  for (const Nid& nid : nids) {
    if (!nid.is_large()) continue;
    std::array<std::byte, large_nid_size> whole{};
    write_large_nid(whole.data(), nid);
    out.put<std::uint32_t>(status_up);
    out.put(Bytes(whole).first(large_entry_size(nid) - status_size));
  }
  return bytes;
}

}  // namespace railyard::lnet
