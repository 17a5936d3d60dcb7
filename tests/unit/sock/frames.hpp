// What the tests of the socklnd protocol share.
#pragma once

#include <gtest/gtest.h>

#include <set>
#include <vector>

#include "pmd/sock/greeting.hpp"
#include "pmd/sock/inbound.hpp"

namespace railyard::sock {

using From = GreetingReader::From;
using Stream = std::vector<std::byte>;

inline Nid nid(std::string_view text) {
  return Nid::parse(text).value();
}

inline void append(Stream& to, Bytes bytes) {
  to.insert(to.end(), bytes.begin(), bytes.end());
}

/// Gives the reader `step` bytes at a time, and returns what it did not want.
inline Bytes read_greeting(GreetingReader& reader, Bytes bytes, std::size_t step = 1000) {
  while (const std::size_t size = std::min({reader.space().size(), bytes.size(), step})) {
    std::ranges::copy(bytes.first(size), reader.space().begin());
    reader.advance(size);
    bytes = bytes.subspan(size);
  }
  return bytes;
}

struct Message {
  lnet::Header header{};
  Stream payload{};

  friend bool operator==(const Message&, const Message&) = default;
};

inline void append_frame(Stream& to, const FramePrefix& prefix) {
  to.resize(to.size() + FramePrefix::size);
  prefix.write(&to[to.size() - FramePrefix::size]);
}

inline void append_frame(Stream& to, const FramePrefix& prefix, const lnet::Addresses& addresses,
                         const Message& message, lnet::NidForm form = lnet::NidForm::nid4) {
  append_frame(to, prefix);
  Stream header(lnet::wire_header_size(form));
  addresses.write(header.data(), form);
  lnet::write_wire_fields(&header[lnet::Addresses::size(form)], message.header);
  append(to, header);
  append(to, message.payload);
}

/// Keeps all that an Inbound finds.
struct Collector {
  void on_whole(const lnet::Header& header, Bytes payload) {
    messages.push_back({header, {payload.begin(), payload.end()}});
  }
  void on_open(const lnet::Header& header) { open = {header}; }
  void on_part(std::uint32_t offset, Bytes bytes) {
    EXPECT_EQ(offset, open.payload.size());
    append(open.payload, bytes);
  }
  void on_end() { messages.push_back(open); }
  Fault on_stray(const lnet::Addresses& addresses) {
    strays.push_back(addresses);
    return stray_verdict;
  }
  bool on_ack(std::uint64_t cookie) {
    return cookie < first_unissued && acks.insert(cookie).second;
  }
  bool on_ack_request(std::uint64_t cookie) { return requests.insert(cookie).second; }

  Fault feed(Inbound& inbound, Bytes bytes, std::size_t step = 1 << 30) {
    Fault fault = Fault::none;
    for (std::size_t at = 0; at < bytes.size() && fault == Fault::none; at += step)
      fault = inbound.feed(bytes.subspan(at, std::min(step, bytes.size() - at)), *this);
    return fault;
  }

  std::uint64_t first_unissued = 1000;
  Fault stray_verdict = Fault::none;
  Message open;
  std::vector<Message> messages;
  std::vector<lnet::Addresses> strays;
  std::set<std::uint64_t> acks;
  std::set<std::uint64_t> requests;
};

}  // namespace railyard::sock
