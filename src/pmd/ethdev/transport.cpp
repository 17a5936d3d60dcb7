#include "pmd/ethdev/transport.hpp"

namespace railyard::ethdev {
namespace {

constexpr std::uint16_t last_privileged_port = 1023;
constexpr unsigned paths_per_turn = 64;

std::uint64_t address_key(std::uint32_t ip, unsigned lane) {
  return std::uint64_t{lane} << 32 | ip;
}

}  // namespace

Transport::Transport(lnet::Engine& engine, const NetConfig& net, const InterfaceConfig& config,
                     std::unique_ptr<Wire> wire, Siblings siblings)
    : Interface(config.nid),
      counters(engine.partition.counters()),
      engine_(engine),
      partition_(engine.partition),
      wire_(std::move(wire)),
      traits_(wire_->traits()),
      siblings_(std::move(siblings)),
      ip_(config.nid.address32()),
      netmask_(static_cast<std::uint32_t>(~std::uint64_t{0} << (32 - config.prefix_length))),
      gateway_(config.gateway),
      credits_(net.peer_credits.value_or(bonding::Rail::unlimited_credits)),
      secret_(engine.hub.secret().derive()),
      budget_(traits_, partition_.group_size()),
      void_(traits_.max_frame) {
  siblings_->at(partition_.index()) = this;
  partition_.add(*this, cpt::Stage::driver);
}

bonding::Rail* Transport::rail_to(const Nid& remote, unsigned lane) {
  if (remote.is_large() || !next_hop_ip(remote.address32())) return nullptr;
  Path*& path = by_address_.obtain(address_key(remote.address32(), lane), nullptr);
  if (path == nullptr) path = &paths_.create(*this, remote, lane, credits_);
  return path;
}

Path* Transport::find(std::uint32_t ip, unsigned lane) {
  Path** path = by_address_.find(address_key(ip, lane));
  return path != nullptr ? *path : nullptr;
}

void Transport::on_frame(Bytes frame, bool ip_checked) {
  if (is_silent()) return counters.dropped_silenced.add();
  counters.frames_received.add();
  const std::optional<unsigned> lane = lane_of(frame);
  if (!lane) {
    const std::optional<Arp> arp = Arp::read(frame);
    return arp ? on_arp(*arp) : counters.dropped_foreign.add();
  }

  Datagram datagram;
  if (!read_datagram(frame, !ip_checked && !traits_.is_memory, datagram))
    return counters.dropped_malformed.add();
  if (datagram.to_ip != ip_) return counters.dropped_foreign.add();
  if (datagram.from_port > last_privileged_port) return counters.dropped_port.add();
  const Bytes payload = datagram.payload;
  if (payload.size() < FrameHeader::size) return counters.dropped_malformed.add();
  if (!traits_.is_memory &&
      load<std::uint32_t>(payload.data()) != crc32c(payload.subspan(FrameHeader::checksum_size))) {
    return counters.dropped_checksum.add();
  }
  on_datagram(datagram, *lane);
}

void Transport::on_datagram(const Datagram& datagram, unsigned lane) {
  Reader in(datagram.payload);
  const FrameHeader header = FrameHeader::read(in);
  switch (header.type) {
    case FrameType::data:
    case FrameType::probe:
    case FrameType::ack: {
      Path* path = paths_.at(header.slot);
      if (path == nullptr || !path->has_token(header.token))
        return turn_away(datagram, lane, header.token);
      if (!path->is_from(datagram.from.ip, lane)) return counters.dropped_address.add();
      return path->on_frame(header, in, datagram.met_congestion);
    }
    case FrameType::hello:
    case FrameType::challenge:
    case FrameType::join:
      return on_greeting(datagram, lane, header, in);
    case FrameType::reset: {
      Path* path = find(datagram.from.ip, lane);
      return path != nullptr && path->has_token(header.token) ? path->forget_connection()
                                                              : counters.dropped_stale.add();
    }
  }
  counters.dropped_malformed.add();
}

bool Transport::flush() {
  bool busy = !fenced_.empty() && tend_fences();
  for (unsigned served = 0; served < paths_per_turn && !ready_.empty(); ++served) {
    Path& path = cpt::take_front(ready_);
    if (!path.transmit()) {
      if (!cpt::is_listed<Transport>(path)) ready_.push_back(path);
      break;
    }
    busy = true;
  }
  return wire_->flush() || busy;
}

std::byte* Transport::begin_control_frame(unsigned lane) {
  std::byte* frame = begin_frame(lane);
  if (frame == nullptr) counters.dropped_port_full.add();
  return frame;
}

void Transport::end_frame(std::byte* frame, const Envelope& envelope, const FrameHeader& header,
                          std::size_t size, Bytes borrowed) {
  envelope.write(frame, size + borrowed.size(), !traits_.fills_ip_checksum);
  std::byte* start = frame + envelope_size;
  header.write(start);
  if (!traits_.is_memory) {
    store<std::uint32_t>(start,
                         crc32c({start + FrameHeader::checksum_size, frame + size}, borrowed));
  }
  emit(size, borrowed);
}

void Transport::emit(std::size_t size, Bytes borrowed) {
  if (is_silent()) return counters.dropped_silenced.add();
  counters.frames_sent.add();
  wire_->end_frame(size, borrowed);
}

void Transport::fence(bonding::Transfer& transfer) {
  transfer.hold();
  fenced_.push_back({&transfer, 0});
  ++unfenced_;
}

// One fence serves all the losses of a turn.
bool Transport::tend_fences() {
  const Wire::Fence fence = unfenced_ != 0 ? wire_->raise_fence() : 0;
  for (; unfenced_ != 0; --unfenced_) fenced_[fenced_.size() - unfenced_].fence = fence;
  bool released = false;
  for (; !fenced_.empty() && wire_->has_passed(fenced_.front().fence); released = true) {
    fenced_.take_front().transfer->release();
  }
  return released;
}

}  // namespace railyard::ethdev
