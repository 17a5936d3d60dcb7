// Where messages come in. One that is whole and whose buffer is on this partition is copied and
// reported on the spot. Any other becomes an Arrival.
#pragma once

#include "bonding/recipient.hpp"
#include "cpt/pool.hpp"
#include "lnet/arrival.hpp"
#include "lnet/record.hpp"

namespace railyard::lnet {

/// Belongs to one partition.
class Receiver final : public bonding::Recipient {
 public:
  /// Past any of these, a peer is pushed back until some of its messages have been delivered.
  static constexpr std::size_t max_held_per_lane = 16 << 20;
  static constexpr std::size_t max_held = 256 << 20;
  static constexpr std::size_t max_answers_per_lane = Client::max_outstanding + 1;

  explicit Receiver(Engine& engine) : engine_(engine) {}

  bool admits(const bonding::Rail& rail) const override;
  bool is_answer(Bytes head) const override { return starts_with_answer(head); }
  void deliver(bonding::Rail& rail, Bytes head, Bytes body) override;

  /// A message whose payload is still to come. Give it its header, its bytes, then its end.
  Arrival& open(bonding::Rail& rail, std::uint32_t payload_size) override;

  /// A whole message, from a driver that has decoded it. The payload is lent for the call.
  void deliver(bonding::Rail& rail, const Header& header, Bytes payload);

  // The three answers to a request that came over `rail`.
  void acknowledge(bonding::Rail& rail, const Header& put, std::uint32_t length);
  Parcel& reply(bonding::Rail& rail, const Header& get, const Region& payload);
  void refuse(bonding::Rail& rail, const Header& request);

  std::size_t arrival_count() const { return arrivals_.in_use(); }

 private:
  friend class Arrival;

  void deliver(bonding::Rail& rail, const Portals::Source& source, const Header& header,
               Bytes payload);
  bool deliver_request(bonding::Rail& rail, const Portals::Source& source, const Header& header,
                       Bytes payload);
  bool deliver_answer(Header header, Bytes payload);
  void deliver_slowly(bonding::Rail& rail, Header header, Bytes payload);

  Engine& engine_;
  cpt::Pool<Arrival> arrivals_;
  std::size_t held_bytes_ = 0;
};

}  // namespace railyard::lnet
