#include "pmd/ethdev/frame.hpp"

#include <isa-l/crc.h>

namespace railyard::ethdev {

std::uint32_t crc32c(Bytes first, Bytes second) {
  std::uint32_t crc = ~std::uint32_t{0};
  for (const Bytes part : {first, second}) {
    if (part.empty()) continue;
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(part.data()));
    crc = crc32_iscsi(data, static_cast<int>(part.size()), crc);
  }
  return ~crc;
}

}  // namespace railyard::ethdev
