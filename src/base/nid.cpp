#include "railyard/nid.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <optional>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/number.hpp"

namespace railyard {
namespace {

enum class AddressForm { number, ipv4, ip };

struct NetKind {
  std::string_view name;
  NetType type;
  AddressForm form;
};

constexpr std::array net_kinds = {
    NetKind{"tcp", NetType::tcp, AddressForm::ip},
    NetKind{"o2ib", NetType::o2ib, AddressForm::ipv4},
    NetKind{"lo", NetType::lo, AddressForm::number},
    NetKind{"gni", NetType{13}, AddressForm::number},
    NetKind{"gip", NetType{14}, AddressForm::ipv4},
    NetKind{"ptlf", NetType{15}, AddressForm::number},
    NetKind{"kfi", NetType{16}, AddressForm::number},
    NetKind{"efa", NetType{18}, AddressForm::ip},
    NetKind{"bxi3f", NetType{19}, AddressForm::number},
};

const NetKind* kind_of(NetType type) {
  const auto* kind = std::ranges::find(net_kinds, type, &NetKind::type);
  return kind == net_kinds.end() ? nullptr : kind;
}

std::optional<Nid> parse_address(Net net, const std::string& text) {
  const AddressForm form = kind_of(net.type)->form;
  if (form == AddressForm::number) {
    const auto number = parse_number<std::uint32_t>(text);
    return number ? std::optional(Nid(net, *number)) : std::nullopt;
  }
  std::array<std::byte, 16> address{};
  if (text.find('\0') != std::string::npos) return std::nullopt;
  if (inet_pton(AF_INET, text.c_str(), address.data()) == 1) {
    return Nid(net, std::span(address).first(4));
  }
  if (form == AddressForm::ip && inet_pton(AF_INET6, text.c_str(), address.data()) == 1) {
    return Nid(net, address);
  }
  return std::nullopt;
}

std::string address_text(const Nid& nid) {
  const NetKind* kind = kind_of(nid.net().type);
  if (kind == nullptr) return fmt::format("{:x}", nid.address32());
  if (kind->form == AddressForm::number) return std::to_string(nid.address32());
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(nid.is_large() ? AF_INET6 : AF_INET, nid.address().data(), text.data(), text.size());
  return text.data();
}

}  // namespace

static_assert(std::has_unique_object_representations_v<Nid>, "equality compares the bytes");

Result<Net> Net::parse(std::string_view text) {
  for (const NetKind& kind : net_kinds) {
    if (!text.starts_with(kind.name)) continue;
    const std::string_view digits = text.substr(kind.name.size());
    if (digits.empty()) return Net{kind.type, 0};
    if (const auto number = parse_number<std::uint16_t>(digits)) return Net{kind.type, *number};
  }
  return failure("\"{}\" is not a net: expected tcp or o2ib, then a number up to 65535", text);
}

Nid::Nid(Net net, std::span<const std::byte> address)
    : extra_size_(static_cast<std::uint8_t>(address.size() - 4)),
      type_(net.type),
      number_(net.number) {
  std::ranges::copy(address, address_.begin());
}

Nid::Nid(Net net, std::uint32_t address) : type_(net.type), number_(net.number) {
  store<std::uint32_t, ByteOrder::big>(address_.data(), address);
}

Result<Nid> Nid::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  const Result<Net> net = at == std::string_view::npos ? Net{} : Net::parse(text.substr(at + 1));
  if (!net) return failure("\"{}\" is not a NID: {}", text, net.error().message);
  const std::string address(text.substr(0, at));
  if (const auto nid = parse_address(*net, address)) return *nid;
  return failure(R"("{}" is not a NID: "{}" is not an address on {})", text, address, *net);
}

std::uint32_t Nid::address32() const {
  return load<std::uint32_t, ByteOrder::big>(address_.data());
}

std::string to_string(Net net) {
  const NetKind* kind = kind_of(net.type);
  if (kind == nullptr) return fmt::format("<{}:{}>", static_cast<unsigned>(net.type), net.number);
  return net.number == 0 ? std::string(kind->name) : fmt::format("{}{}", kind->name, net.number);
}

std::string to_string(const Nid& nid) {
  return nid.is_any() ? "<?>" : fmt::format("{}@{}", address_text(nid), nid.net());
}

}  // namespace railyard
