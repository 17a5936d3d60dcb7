#include "pmd/sock/greeting.hpp"

namespace railyard::sock {
namespace {

using lnet::NidForm;

constexpr std::uint32_t request_magic = 0xacce7100;
constexpr std::uint32_t hello_magic = 0x45726963;
constexpr std::uint32_t max_extra_addresses = 16;

constexpr std::size_t nid_size(NidForm form) {
  return form == NidForm::nid4 ? sizeof(std::uint64_t) : lnet::large_nid_size;
}

constexpr std::size_t hello_size(NidForm form) {
  return 40 + 2 * nid_size(form);
}

Writer<> grow(std::vector<std::byte>& bytes, std::size_t size) {
  bytes.resize(bytes.size() + size);
  return Writer(&bytes[bytes.size() - size]);
}

void put_nid(Writer<>& out, const Nid& nid, NidForm form) {
  if (form == NidForm::nid4) return out.put<std::uint64_t>(lnet::to_nid4(nid));
  lnet::write_large_nid(out.skip(lnet::large_nid_size), nid);
}

Nid nid_at(const std::byte* from, Dialect dialect, NidForm form) {
  return form == NidForm::nid4 ? lnet::from_nid4(dialect.read<std::uint64_t>(from))
                               : lnet::read_large_nid({from, lnet::large_nid_size});
}

}  // namespace

Role inverse(Role role) {
  if (role == Role::bulk_in) return Role::bulk_out;
  return role == Role::bulk_out ? Role::bulk_in : role;
}

void append_request(std::vector<std::byte>& to, const Nid& target) {
  const NidForm form = target.is_large() ? NidForm::large : NidForm::nid4;
  Writer out = grow(to, 8 + nid_size(form));
  out.put<std::uint32_t>(request_magic);
  out.put<std::uint32_t>(target.is_large() ? 2 : 1);
  put_nid(out, target, form);
}

void append_hello(std::vector<std::byte>& to, const Hello& hello) {
  const NidForm form = hello.dialect.form();
  Writer out = grow(to, hello_size(form));
  out.put<std::uint32_t>(hello_magic);
  out.put<std::uint32_t>(hello.dialect.version);
  put_nid(out, hello.sender, form);
  put_nid(out, hello.receiver, form);
  out.put<std::uint32_t>(lnet::lustre_pid);
  out.zero(4);  // the receiver's process id
  out.put<std::uint64_t>(hello.incarnation);
  out.zero(8);  // the receiver's incarnation
  out.put<std::int32_t>(static_cast<std::int32_t>(hello.role));
  out.zero(4);  // further addresses
}

void GreetingReader::advance(std::size_t size) {
  size_ += size;
  if (size_ < wanted_) return;
  awaits_request_ ? read_request() : read_hello();
}

bool GreetingReader::read_preamble(std::uint32_t magic) {
  Dialect& dialect = hello_.dialect;
  dialect.is_big_endian = load<std::uint32_t>(bytes_.data()) != magic;
  dialect.version = dialect.read<std::uint32_t>(&bytes_[4]);
  return dialect.read<std::uint32_t>(bytes_.data()) == magic;
}

void GreetingReader::read_request() {
  const Dialect& dialect = hello_.dialect;
  if (!read_preamble(request_magic)) {
    // A HELLO in this place is how a newer protocol would ask which one we speak.
    fault_ = read_preamble(hello_magic) ? Fault::version : Fault::magic;
    return;
  }
  if (dialect.version != 1 && dialect.version != 2) {
    fault_ = Fault::version;
    return;
  }
  const NidForm form = dialect.version == 1 ? NidForm::nid4 : NidForm::large;
  wanted_ = preamble_size + nid_size(form);
  if (size_ < wanted_) return;
  target_ = nid_at(&bytes_[preamble_size], dialect, form);
  awaits_request_ = false;
  size_ = 0;
  wanted_ = preamble_size;
}

void GreetingReader::read_hello() {
  const Dialect& dialect = hello_.dialect;
  if (!read_preamble(hello_magic)) {
    fault_ = Fault::magic;
  } else if (dialect.version < 2 || dialect.version > 4) {
    fault_ = Fault::version;
  }
  if (fault_ != Fault::none) return;
  const NidForm form = dialect.form();
  wanted_ = hello_size(form);
  if (size_ < wanted_) return;

  const std::byte* after_nids = &bytes_[preamble_size + 2 * nid_size(form)];
  hello_.sender = nid_at(&bytes_[preamble_size], dialect, form);
  hello_.receiver = nid_at(&bytes_[preamble_size + nid_size(form)], dialect, form);
  hello_.incarnation = dialect.read<std::uint64_t>(after_nids + 8);
  hello_.role = static_cast<Role>(dialect.read<std::int32_t>(after_nids + 24));
  const auto extra_addresses = dialect.read<std::uint32_t>(after_nids + 28);
  if (extra_addresses > (form == NidForm::nid4 ? max_extra_addresses : 0)) {
    fault_ = Fault::length;
  } else if (hello_.role < Role::refused || hello_.role > Role::bulk_out) {
    fault_ = Fault::role;
  } else if (hello_.sender.is_any()) {
    fault_ = Fault::address;
  } else {
    wanted_ += 4 * extra_addresses;  // read, and ignored
  }
}

std::vector<std::byte> GreetingReader::correction() const {
  std::vector<std::byte> answer;
  if (fault_ != Fault::version) return answer;
  if (awaits_request_) {
    append_request(answer, lnet::from_nid4(0));
  } else {
    append_hello(answer, {.dialect = {version_for(target_)}, .sender = target_});
  }
  return answer;
}

}  // namespace railyard::sock
