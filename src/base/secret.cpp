#include "base/secret.hpp"

#include <sodium.h>

namespace railyard {

Secret Secret::random() {
  Key key;
  randombytes_buf(key.data(), sizeof key);
  return Secret(key);
}

std::uint64_t Secret::sign(Bytes bytes) const {
  static_assert(sizeof key_ == crypto_shorthash_KEYBYTES);
  std::uint64_t hash = 0;
  crypto_shorthash(reinterpret_cast<unsigned char*>(&hash),
                   reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                   reinterpret_cast<const unsigned char*>(key_.data()));
  return hash;
}

std::uint64_t Secret::next() {
  ++drawn_;
  return sign(std::as_bytes(std::span(&drawn_, 1))) | std::uint64_t{1} << 63;
}

}  // namespace railyard
