#include "lnet/wire_header.hpp"

namespace railyard::lnet {
namespace {

constexpr std::size_t shortest_address = 4;
constexpr std::size_t longest_address = 16;

}  // namespace

void write_large_nid(std::byte* to, const Nid& nid) {
  const Bytes address = nid.address();
  Writer<ByteOrder::big> out(to);
  out.put<std::uint8_t>(static_cast<std::uint8_t>(address.size() - shortest_address));
  out.put<std::uint8_t>(static_cast<std::uint8_t>(nid.net().type));
  out.put<std::uint16_t>(nid.net().number);
  out.put(address);
  out.zero(longest_address - address.size());
}

Nid read_large_nid(Bytes bytes) {
  Reader<ByteOrder::big> in(bytes);
  if (!in.has(4)) return {};
  const std::size_t size = in.take<std::uint8_t>() + shortest_address;
  const Net net{static_cast<NetType>(in.take<std::uint8_t>()), in.take<std::uint16_t>()};
  if (net.type == NetType::any || size > longest_address || !in.has(size)) return {};
  return {net, in.take(size)};
}

Addresses Addresses::read(const std::byte* from, NidForm form) {
  Reader in(Bytes(from, size(form)));
  const auto take_nid = [&] {
    return form == NidForm::nid4 ? from_nid4(in.take<std::uint64_t>())
                                 : read_large_nid(in.take(large_nid_size));
  };
  return {take_nid(), take_nid(), in.take<std::uint32_t>(), in.take<std::uint32_t>()};
}

void Addresses::write(std::byte* to, NidForm form) const {
  Writer out(to);
  for (const Nid& nid : {destination, source}) {
    if (form == NidForm::nid4) {
      out.put<std::uint64_t>(to_nid4(nid));
    } else {
      write_large_nid(out.skip(large_nid_size), nid);
    }
  }
  out.put<std::uint32_t>(destination_pid);
  out.put<std::uint32_t>(source_pid);
}

}  // namespace railyard::lnet
