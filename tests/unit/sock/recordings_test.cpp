// Every byte that stock Lustre 2.17.0 sent in the recordings is decoded, and encoded again.
#include <pcap/pcap.h>

#include <map>
#include <memory>

#include "unit/sock/frames.hpp"

namespace railyard::sock {
namespace {

struct Direction {
  Stream bytes;
  bool is_from_dialler = false;
};

// The recordings are of IPv4 on Ethernet, with no loss and no reordering.
std::vector<Direction> directions_in(const std::string& name) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> file(
      pcap_open_offline((RAILYARD_TEST_DATA "/" + name).c_str(), error.data()), pcap_close);
  if (file == nullptr) throw std::runtime_error(error.data());

  std::map<std::pair<std::uint64_t, std::uint32_t>, Direction> by_ends;
  pcap_pkthdr* record = nullptr;
  for (const u_char* frame = nullptr; pcap_next_ex(file.get(), &record, &frame) == 1;) {
    const auto* ip = reinterpret_cast<const std::byte*>(frame) + 14;
    const std::byte* tcp = ip + 4 * (load<std::uint8_t>(ip) & 15);
    Direction& direction = by_ends[{load<std::uint64_t>(ip + 12), load<std::uint32_t>(tcp)}];
    direction.is_from_dialler = load<std::uint16_t, ByteOrder::big>(tcp + 2) == 988;
    append(direction.bytes, {tcp + 4 * (load<std::uint8_t>(tcp + 12) >> 4),
                             ip + load<std::uint16_t, ByteOrder::big>(ip + 2)});
  }
  std::vector<Direction> directions;
  directions.reserve(by_ends.size());
  for (const auto& [ends, direction] : by_ends) directions.push_back(direction);
  return directions;
}

// Returns the messages that go from one end of the connection to the other, without a router.
std::vector<Message> encode_again(Stream& again, Bytes frames, const Hello& hello,
                                  std::size_t& count) {
  std::vector<Message> direct;
  for (Reader in(frames); in.has(FramePrefix::size);) {
    const auto prefix = FramePrefix::read(in.take(FramePrefix::size).data(), hello.dialect);
    if (prefix.type == FramePrefix::noop) {
      append_frame(again, prefix);
      continue;
    }
    const lnet::NidForm form = hello.dialect.form();
    const auto addresses = lnet::Addresses::read(in.take(lnet::Addresses::size(form)).data(), form);
    Message message;
    EXPECT_TRUE(lnet::read_wire_fields(in.take(lnet::wire_fields_size).data(), message.header));
    append(message.payload, in.take(message.header.payload_size()));
    append_frame(again, prefix, addresses, message, form);
    ++count;
    if (addresses.source == hello.sender && addresses.destination == hello.receiver)
      direct.push_back(message);
  }
  return direct;
}

struct Totals {
  std::size_t messages = 0;
  std::multiset<std::uint64_t> acks;
  std::multiset<std::uint64_t> requests;
};

void replay(const Direction& direction, Totals& totals) {
  GreetingReader greeting(direction.is_from_dialler ? From::dialler : From::acceptor);
  const Bytes frames = read_greeting(greeting, direction.bytes);
  ASSERT_EQ(greeting.fault(), Fault::none);
  const Hello& hello = greeting.hello();

  Stream again;
  if (direction.is_from_dialler) append_request(again, greeting.target());
  append_hello(again, hello);
  const std::vector<Message> direct = encode_again(again, frames, hello, totals.messages);
  EXPECT_TRUE(again == direction.bytes);

  for (const std::size_t step : {1, 97, 1 << 20}) {
    Inbound inbound(hello.receiver, hello.sender, hello.dialect);
    Collector found;
    EXPECT_EQ(found.feed(inbound, frames, step), Fault::none);
    EXPECT_FALSE(inbound.is_in_frame());
    EXPECT_TRUE(found.messages == direct);
    if (step != 1) continue;
    totals.acks.insert(found.acks.begin(), found.acks.end());
    totals.requests.insert(found.requests.begin(), found.requests.end());
  }
}

void replay_file(const std::string& name, std::size_t connections, std::size_t messages,
                 std::size_t cookies) {
  const std::vector<Direction> directions = directions_in(name);
  EXPECT_EQ(directions.size(), 2 * connections);
  Totals totals;
  for (const Direction& direction : directions) replay(direction, totals);
  EXPECT_EQ(totals.messages, messages);
  EXPECT_EQ(totals.requests.size(), cookies);
  EXPECT_EQ(totals.acks, totals.requests);
}

// The counts are tshark's.
TEST(Recordings, TwoRailsEncodeToTheSameBytes) {
  replay_file("two-rails-tcp.pcap", 6, 39, 2);
}

TEST(Recordings, ARoutedMountEncodesToTheSameBytes) {
  replay_file("routed-mount-tcp-side.pcap", 3, 95, 0);
}

}  // namespace
}  // namespace railyard::sock
