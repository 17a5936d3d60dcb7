// What opens a connection. The dialler sends a request and a HELLO, and gets a HELLO back.
#pragma once

#include <cstdint>
#include <vector>

#include "pmd/sock/fault.hpp"
#include "pmd/sock/frame.hpp"

namespace railyard::sock {

/// The type of a connection, as one end sees it.
enum class Role : std::int32_t { refused = -1, any = 0, control = 1, bulk_in = 2, bulk_out = 3 };

/// The same connection, seen from its other end.
Role inverse(Role role);

struct Hello {
  Dialect dialect{};
  Nid sender{};
  Nid receiver{};
  std::uint64_t incarnation = 0;
  Role role = Role::refused;
};

/// The version to offer first.
inline std::uint32_t version_for(const Nid& nid) {
  return nid.is_large() ? 4 : 3;
}

void append_request(std::vector<std::byte>& to, const Nid& target);
void append_hello(std::vector<std::byte>& to, const Hello& hello);

/// Collects the peer's greeting, and never asks for a byte beyond it.
class GreetingReader {
 public:
  enum class From : std::uint8_t { dialler, acceptor };

  explicit GreetingReader(From from) : awaits_request_(from == From::dialler) {}

  /// Where the next bytes go. Empty once the greeting is whole or faulty.
  MutableBytes space() { return MutableBytes(bytes_).subspan(size_, wanted_ - size_); }
  void advance(std::size_t size);

  Fault fault() const { return fault_; }

  /// What stock LNet expects in return for a version that we do not speak. Else empty.
  std::vector<std::byte> correction() const;

  const Nid& target() const { return target_; }
  const Hello& hello() const { return hello_; }

 private:
  static constexpr std::size_t preamble_size = 8;  // magic and version
  static constexpr std::size_t longest = 56 + 16 * 4;

  bool read_preamble(std::uint32_t magic);
  void read_request();
  void read_hello();

  std::array<std::byte, longest> bytes_{};
  std::size_t size_ = 0;
  std::size_t wanted_ = preamble_size;
  bool awaits_request_;
  Fault fault_ = Fault::none;
  Nid target_;
  Hello hello_;
};

}  // namespace railyard::sock
