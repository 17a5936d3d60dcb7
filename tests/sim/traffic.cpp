#include "sim/traffic.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace railyard::sim {
namespace {

constexpr std::uint32_t traffic_portal = 7;

std::uint32_t draw_size(World& world) {
  constexpr std::array<std::uint32_t, 8> edges = {0, 1, 1024, 1025, 1298, 1299, 65536, 65537};
  if (world.chance(0.004)) return static_cast<std::uint32_t>(max_message_size - world.draw(2));
  if (world.chance(0.1)) return edges[world.draw(edges.size())];
  return static_cast<std::uint32_t>(world.draw(std::uint64_t{2} << world.draw(17)));
}

bool is_noise(const std::byte* bytes, std::uint32_t source, std::uint32_t size) {
  return size == 0 || std::memcmp(bytes, &noise()[source], size) == 0;
}

}  // namespace

std::span<std::byte> noise() {
  static std::vector<std::byte> bytes = [] {
    std::vector<std::byte> made(2 * max_message_size);
    std::ranges::generate(
        made, [random = std::mt19937()]() mutable { return static_cast<std::byte>(random()); });
    return made;
  }();
  return bytes;
}

MixedTraffic::MixedTraffic(Host& from, Host& to, unsigned count, Duration period)
    : from_(from), to_(to), match_bits_(from.world.draw()) {
  World& world = from.world;
  std::uint32_t inbox_size = 0;
  Time time = world.now();
  for (std::size_t index = 0; index < count; ++index) {
    Message& message = messages_.emplace_back(
        Message{world.chance(0.65), world.chance(0.4), draw_size(world),
                static_cast<std::uint32_t>(world.draw(max_message_size)), inbox_size});
    inbox_size += message.is_put ? message.size : 0;
    if (world.chance(0.3)) time = world.now() + world.draw(period);  // the rest come in bursts
    world.at(time, [this, index] { send(index); });
  }
  inbox_.resize(inbox_size);
  for (unsigned partition = 0; partition < from.plan.partitions; ++partition) {
    senders_.emplace_back(&from.add_user(partition))->on_event = [this](const Event& event) {
      on_completion(event);
    };
  }
  expose();
}

void MixedTraffic::expose() {
  User& user = to_.add_user(static_cast<unsigned>(to_.world.draw(to_.plan.partitions)));
  user.on_event = [this](const Event& event) { on_arrival(event); };
  EXPECT_TRUE(user.endpoint().expose(
      {.portal = traffic_portal, .match_bits = match_bits_, .memory = inbox_}));
  // A get has no header data, so its low match bits say which it is.
  EXPECT_TRUE(user.endpoint().expose({.portal = traffic_portal,
                                      .match_bits = match_bits_,
                                      .ignore_bits = 0xffff,
                                      .memory = noise(),
                                      .access = Access::get}));
}

void MixedTraffic::send(std::size_t index) {
  World& world = from_.world;
  Message& message = messages_[index];
  const Nid& peer = to_.nid(static_cast<unsigned>(world.draw(to_.plan.interfaces.size())));
  Endpoint& endpoint = senders_[world.draw(senders_.size())]->endpoint();
  message.memory.resize(message.size);
  if (message.is_put) {
    std::copy_n(&noise()[message.source], message.size, message.memory.data());
    EXPECT_TRUE(endpoint.put({peer, traffic_portal, match_bits_, scatter(message), message.slot,
                              message.wants_ack, index, index}));
  } else {
    EXPECT_TRUE(endpoint.get({peer, traffic_portal, (match_bits_ & ~std::uint64_t{0xffff}) | index,
                              scatter(message), message.source, index}));
  }
}

Memory MixedTraffic::scatter(Message& message) {
  World& world = from_.world;
  if (world.chance(0.7)) return message.memory;
  std::span<std::byte> rest = message.memory;
  for (auto cuts = world.draw(8); cuts > 0; --cuts) {
    rest = rest.subspan(
        message.segments.emplace_back(iovec{rest.data(), world.draw(rest.size() + 1)}).iov_len);
  }
  message.segments.push_back({rest.data(), rest.size()});
  return Memory(message.segments);
}

void MixedTraffic::on_completion(const Event& event) {
  Message& message = messages_.at(event.tag);
  completed_ += message.completions++ == 0 ? 1 : 0;
  message.status = event.status;
  if (event.status == Status::ok) {
    message.is_damaged |= event.length != message.size ||
                          !is_noise(message.memory.data(), message.source, message.size);
  }
  std::ranges::fill(message.memory, std::byte{0xee});
  message.memory = std::vector<std::byte>();
  message.segments = std::vector<iovec>();
}

void MixedTraffic::on_arrival(const Event& event) {
  if (event.status != Status::ok) return;
  Message& message = messages_.at(event.kind == EventKind::written ? event.header_data
                                                                   : event.match_bits & 0xffff);
  ++message.arrivals;
  message.is_damaged |= event.length != message.size || event.peer != from_.nid();
  if (message.is_put)
    message.is_damaged |= !is_noise(inbox_.data() + message.slot, message.source, message.size);
}

void MixedTraffic::expect_honest_outcomes() const {
  for (std::size_t index = 0; index < messages_.size(); ++index) {
    const Message& message = messages_[index];
    ASSERT_EQ(message.completions, 1) << "message " << index;
    ASSERT_FALSE(message.is_damaged) << "message " << index;
    ASSERT_LE(message.arrivals, message.status == Status::unreachable ? 0 : 1)
        << "message " << index;
  }
}

void MixedTraffic::expect_exactly_once() const {
  expect_honest_outcomes();
  for (std::size_t index = 0; index < messages_.size(); ++index) {
    ASSERT_EQ(to_string(messages_[index].status), to_string(Status::ok)) << "message " << index;
    ASSERT_EQ(messages_[index].arrivals, 1) << "message " << index;
  }
}

Flood::Flood(Host& from, Host& to, std::uint32_t size, unsigned in_flight)
    : world_(from.world),
      sender_(from.add_user()),
      put_{.to = to.nid(),
           .portal = traffic_portal,
           .match_bits = world_.draw(),
           .data = noise().first(size)},
      sink_(size) {
  User& receiver = to.add_user();
  EXPECT_TRUE(receiver.endpoint().expose(
      {.portal = traffic_portal, .match_bits = put_.match_bits, .memory = sink_}));
  receiver.on_event = [this](const Event& event) {
    if (event.status != Status::ok) return;
    if (delivered++ != 0) longest_gap = std::max(longest_gap, world_.now() - last_delivery_);
    last_delivery_ = world_.now();
  };
  sender_.on_event = [this](const Event& event) {
    failed += event.status == Status::ok ? 0 : 1;
    if (!is_stopped_) send();
  };
  for (unsigned i = 0; i < in_flight; ++i) send();
}

void Flood::send() {
  ++sent;
  EXPECT_TRUE(sender_.endpoint().put(put_));
}

double Flood::measure(Duration time) {
  const std::uint64_t before = delivered;
  world_.run_for(time);
  return static_cast<double>((delivered - before) * sink_.size() * 8) /
         static_cast<double>(time.count());
}

}  // namespace railyard::sim
