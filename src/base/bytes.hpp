// Reading and writing wire bytes, one explicit field at a time.
#pragma once

#include <boost/endian/conversion.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace railyard {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;
using ByteOrder = boost::endian::order;

template <class T, ByteOrder Order = ByteOrder::little>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return boost::endian::conditional_reverse<Order, ByteOrder::native>(value);
}

template <class T, ByteOrder Order = ByteOrder::little>
void store(std::byte* to, std::type_identity_t<T> value) {
  value = boost::endian::conditional_reverse<ByteOrder::native, Order>(value);
  std::memcpy(to, &value, sizeof value);
}

/// memcpy, without the call for the few bytes that most messages have.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  if (size >= 8 && size <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

/// Takes fields off the front of some bytes. The caller checks `has` first.
template <ByteOrder Order = ByteOrder::little>
class Reader {
 public:
  explicit Reader(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  std::size_t left() const { return static_cast<std::size_t>(end_ - next_); }
  bool has(std::size_t size) const { return left() >= size; }

  template <class T>
  T take() {
    return load<T, Order>(take(sizeof(T)).data());
  }

  Bytes take(std::size_t size) {
    next_ += size;
    return {next_ - size, size};
  }

 private:
  const std::byte* next_;
  const std::byte* end_;
};

/// Appends fields to memory that the caller knows to be large enough.
template <ByteOrder Order = ByteOrder::little>
class Writer {
 public:
  explicit Writer(std::byte* start) : next_(start) {}

  std::byte* position() const { return next_; }

  template <class T>
  void put(std::type_identity_t<T> value) {
    store<T, Order>(skip(sizeof(T)), value);
  }

  void put(Bytes bytes) { copy_bytes(skip(bytes.size()), bytes.data(), bytes.size()); }
  void zero(std::size_t size) { std::memset(skip(size), 0, size); }

  /// Leaves room for the caller to fill.
  std::byte* skip(std::size_t size) {
    next_ += size;
    return next_ - size;
  }

 private:
  std::byte* next_;
};

}  // namespace railyard
