// The receiving half of a bond: what has arrived from one sending session, on whichever rails. It
// puts pieces together and lets each transfer through exactly once.
//
// An inflow may be forgotten at any time. Its successor has another identity, which tells the
// sender not to repeat what it sent before.
#pragma once

#include <cstdint>

#include "bonding/id_window.hpp"
#include "bonding/rail.hpp"
#include "bonding/range_set.hpp"
#include "bonding/recipient.hpp"
#include "cpt/timer_wheel.hpp"

namespace railyard::bonding {

class Hub;

/// A transfer of which some pieces have arrived.
struct Assembly : cpt::Link<Assembly> {
  struct Key {
    std::uint64_t session;
    std::uint64_t id;
    friend bool operator==(const Key&, const Key&) = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const { return key.session + key.id; }
  };

  Assembly(const Label& label, Landing& its_landing, std::pmr::memory_resource* memory)
      : id(label.id), body_size(label.body_size), landing(its_landing), arrived(memory) {}

  std::uint32_t id;
  std::uint32_t body_size;
  Landing& landing;
  RangeSet arrived;
  Time last_progress{};
};

/// Belongs to one partition.
class Inflow {
 public:
  Inflow(Hub& hub, std::uint64_t session);

  std::uint64_t identity() const { return identity_; }

  void add(Rail& rail) { rails_.push_back(rail); }
  void remove(Rail& rail);
  bool has_rails() const { return !rails_.empty(); }

  /// Disconnects its rails, gives up its half-received transfers, and destroys it.
  void forget();

  Intake receive(Rail& rail, const Label& label, Bytes head, Bytes body);

 private:
  Intake assemble(Rail& rail, Assembly* assembly, const Label& label, Bytes head, Bytes body);
  Assembly& begin_assembly(Rail& rail, const Label& label);
  void end_assembly(Assembly& assembly, Status status);
  bool has_room(const Rail& rail, Bytes head) const;
  Intake refuse();
  void check_age();

  Hub& hub_;
  std::uint64_t session_;
  std::uint64_t identity_;
  IdWindow delivered_;
  cpt::List<Assembly, Assembly> assemblies_;  // by id
  cpt::List<Rail, Inflow> rails_;
  Time last_rail_left_{};
  cpt::Timer age_timer_{[this] { check_age(); }};
};

}  // namespace railyard::bonding
