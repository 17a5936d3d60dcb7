// lst's messages as bytes: always 160 of them, in the byte order of the sender.
#pragma once

#include <array>
#include <optional>
#include <type_traits>

#include "base/bytes.hpp"
#include "selftest/lst/messages.hpp"

namespace railyard::selftest::lst {

inline constexpr std::size_t message_size = 160;
inline constexpr std::uint32_t message_magic = 0xeeb0f00d;
inline constexpr std::uint32_t message_version = 1;

using Encoded = std::array<std::byte, message_size>;

template <class Body>
struct Message {
  Body body{};
  std::uint32_t features = known_features;
  std::uint32_t version = message_version;
  ByteOrder order = ByteOrder::little;
};

template <ByteOrder Order>
struct Packer {
  Writer<Order> out;
  std::uint32_t features;

  void operator()(const auto&... fields) { (pack(fields), ...); }

  template <class Number>
  void as(auto field) {
    out.template put<Number>(static_cast<Number>(field));
  }

  template <class T>
  void pack(const T& field) {
    if constexpr (std::is_same_v<T, Name>) {
      out.put(std::as_bytes(std::span(field)));
    } else if constexpr (std::is_class_v<T>) {
      T::fields(field, *this);
    } else {
      as<std::make_unsigned_t<T>>(field);
    }
  }
};

template <ByteOrder Order>
struct Unpacker {
  Reader<Order> in;
  std::uint32_t features = 0;

  void operator()(auto&... fields) { (unpack(fields), ...); }

  template <class Number, class T>
  void as(T& field) {
    field = static_cast<T>(in.template take<Number>());
  }

  template <class T>
  void unpack(T& field) {
    if constexpr (std::is_same_v<T, Name>) {
      std::memcpy(field.data(), in.take(field.size()).data(), field.size());
    } else if constexpr (std::is_class_v<T>) {
      T::fields(field, *this);
    } else {
      as<std::make_unsigned_t<T>>(field);
    }
  }
};

template <ByteOrder Order, class Body>
void encode_as(const Message<Body>& message, Encoded& into) {
  into = {};
  Packer<Order> packer{Writer<Order>(into.data()), message.features};
  const std::uint64_t reserved = 0;
  packer(message_magic, message.version, Body::type, reserved, message.features, message.body);
}

template <class Body>
void encode(const Message<Body>& message, Encoded& into) {
  if (message.order == ByteOrder::big) return encode_as<ByteOrder::big>(message, into);
  encode_as<ByteOrder::little>(message, into);
}

template <ByteOrder Order, class Body>
std::optional<Message<Body>> decode_as(Bytes bytes) {
  Message<Body> message{.order = Order};
  Unpacker<Order> unpacker{Reader<Order>(bytes)};
  std::uint32_t magic = 0;
  std::uint32_t type = 0;
  std::uint64_t reserved = 0;
  unpacker(magic, message.version, type, reserved, message.features);
  if (magic != message_magic || type != Body::type) return std::nullopt;
  unpacker.features = message.features;
  unpacker(message.body);
  return message;
}

/// Nothing if the size, the magic or the type is wrong. The fields are as the peer gave them.
template <class Body>
std::optional<Message<Body>> decode(Bytes bytes) {
  if (bytes.size() != message_size) return std::nullopt;
  if (load<std::uint32_t>(bytes.data()) == message_magic) {
    return decode_as<ByteOrder::little, Body>(bytes);
  }
  return decode_as<ByteOrder::big, Body>(bytes);
}

/// Whether we speak the message's version and all of its features.
template <class Body>
bool is_understood(const Message<Body>& message) {
  return message.version == message_version && (message.features & ~known_features) == 0;
}

}  // namespace railyard::selftest::lst
