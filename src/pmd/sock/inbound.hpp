// Finds the frames in the bytes that one connection brings, however they are cut up.
#pragma once

#include <algorithm>
#include <array>

#include "pmd/sock/fault.hpp"
#include "pmd/sock/frame.hpp"

namespace railyard::sock {

/// Is told of each frame. A message is either whole, or opened, written in order and ended.
template <class T>
concept FrameSink = requires(T sink, const lnet::Header& header, Bytes bytes) {
  sink.on_whole(header, bytes);
  sink.on_open(header);
  sink.on_part(std::uint32_t{}, bytes);
  sink.on_end();
  // For a message that is not from the peer to us. Unless this is a fault, it is skipped.
  { sink.on_stray(lnet::Addresses{}) } -> std::same_as<Fault>;
  // Each of these is false to refuse the cookie.
  { sink.on_ack(std::uint64_t{}) } -> std::same_as<bool>;
  { sink.on_ack_request(std::uint64_t{}) } -> std::same_as<bool>;
};

class Inbound {
 public:
  Inbound(const Nid& local, const Nid& remote, Dialect dialect)
      : envelope_(remote, local, dialect.form()),
        dialect_(dialect),
        head_size_(frame_head_size(dialect.form())) {}

  /// After a fault, the stream is beyond repair.
  Fault feed(Bytes bytes, FrameSink auto& sink) {
    Fault fault = Fault::none;
    while (!bytes.empty() && fault == Fault::none) {
      if (payload_left() != 0) {
        const Bytes part = cut(bytes, payload_left());
        if (!is_skipping_) sink.on_part(offset_, part);
        fault = advance(static_cast<std::uint32_t>(part.size()), sink);
      } else if (const std::byte* head = take_head(bytes)) {
        fault = on_head(head, bytes, sink);
      }
    }
    return fault;
  }

  /// For `size` bytes of the open message that the caller has put in place itself.
  Fault advance(std::uint32_t size, FrameSink auto& sink) {
    offset_ += size;
    if (payload_left() != 0) return Fault::none;
    if (!is_skipping_) sink.on_end();
    return end_frame(sink);
  }

  std::uint32_t payload_offset() const { return offset_; }
  std::uint32_t payload_left() const { return payload_size_ - offset_; }
  bool is_in_frame() const { return carried_ != 0 || payload_left() != 0; }
  /// True once enough of a head has come to show that it is a PUT's or a GET's.
  bool is_in_request_head() const {
    if (carried_ < type_end()) return false;
    const auto type = load<std::uint32_t>(&carry_[type_end() - sizeof(std::uint32_t)]);
    return lnet::Header{.type = static_cast<lnet::MessageType>(type)}.is_request();
  }

  /// How much can follow the open payload without finishing a head whose type is not known yet.
  std::size_t cautious_step() const {
    return (carried_ < type_end() ? type_end() : head_size_) - carried_;
  }

  /// Of the message that is open, or else the last.
  std::uint32_t payload_size() const { return payload_size_; }
  std::size_t head_size() const { return head_size_; }

 private:
  static Bytes cut(Bytes& bytes, std::size_t most) {
    const Bytes front = bytes.first(std::min(most, bytes.size()));
    bytes = bytes.subspan(front.size());
    return front;
  }

  std::size_t type_end() const {
    return head_size_ - lnet::wire_fields_size + sizeof(std::uint32_t);
  }

  std::size_t size_of_head(const std::byte* prefix) const {
    const bool is_message = dialect_.read<std::uint32_t>(prefix) == FramePrefix::message;
    return is_message ? head_size_ : FramePrefix::size;
  }

  // Null until all of the head has come.
  const std::byte* take_head(Bytes& bytes) {
    if (carried_ == 0 && bytes.size() >= head_size_) [[likely]]
      return cut(bytes, size_of_head(bytes.data())).data();
    const auto wanted = [this] {
      return carried_ < FramePrefix::size ? FramePrefix::size : size_of_head(carry_.data());
    };
    const Bytes part = cut(bytes, wanted() - carried_);
    std::ranges::copy(part, &carry_[carried_]);
    carried_ += part.size();
    if (carried_ < wanted()) return nullptr;
    carried_ = 0;
    return carry_.data();
  }

  Fault on_head(const std::byte* head, Bytes& rest, FrameSink auto& sink) {
    const FramePrefix prefix = FramePrefix::read(head, dialect_);
    if (prefix.type != FramePrefix::message && prefix.type != FramePrefix::noop)
      return Fault::magic;
    if (prefix.checksum != 0 && dialect_.version != 2) return Fault::checksum;
    if (prefix.type == FramePrefix::noop)
      return on_noop(prefix, sink) ? Fault::none : Fault::cookie;
    if (prefix.ack > FramePrefix::keepalive && !sink.on_ack(prefix.ack)) return Fault::cookie;

    lnet::Header header;
    if (!lnet::read_wire_fields(head + head_size_ - lnet::wire_fields_size, header))
      return Fault::length;
    cookie_ = prefix.cookie;
    payload_size_ = header.payload_size();
    offset_ = 0;
    is_skipping_ = !envelope_.has_nids_of(head + FramePrefix::size);
    if (is_skipping_) [[unlikely]] {
      const Fault fault =
          sink.on_stray(lnet::Addresses::read(head + FramePrefix::size, dialect_.form()));
      return fault != Fault::none ? fault : advance(0, sink);
    }
    if (rest.size() < payload_size_) {
      sink.on_open(header);
      return Fault::none;
    }
    offset_ = payload_size_;
    sink.on_whole(header, cut(rest, payload_size_));
    return end_frame(sink);
  }

  static bool on_noop(const FramePrefix& noop, FrameSink auto& sink) {
    if (noop.ack == 0) return true;
    if (noop.ack == FramePrefix::keepalive) return noop.cookie <= FramePrefix::keepalive;
    if (noop.cookie > noop.ack) return sink.on_ack(noop.cookie) && sink.on_ack(noop.ack);
    // The sink refuses the first cookie that is not outstanding, which bounds the range.
    for (std::uint64_t each = noop.cookie; each != 0 && each != noop.ack; ++each) {
      if (!sink.on_ack(each)) return false;
    }
    return sink.on_ack(noop.ack);
  }

  Fault end_frame(FrameSink auto& sink) const {
    if (cookie_ == 0) return Fault::none;
    const bool is_taken = cookie_ != FramePrefix::keepalive && sink.on_ack_request(cookie_);
    return is_taken ? Fault::none : Fault::cookie;
  }

  Envelope envelope_;
  Dialect dialect_;
  std::size_t head_size_;
  std::size_t carried_ = 0;
  std::uint32_t payload_size_ = 0;
  std::uint32_t offset_ = 0;
  std::uint64_t cookie_ = 0;
  bool is_skipping_ = false;
  std::array<std::byte, max_frame_head> carry_{};
};

}  // namespace railyard::sock
