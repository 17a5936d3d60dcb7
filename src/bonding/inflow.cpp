#include "bonding/inflow.hpp"

#include "bonding/hub.hpp"

namespace railyard::bonding {
namespace {

// More gaps than a megabyte in the smallest frames can have.
constexpr std::size_t max_ranges = 1024;

bool is_well_formed(const Label& label, Bytes head, Bytes body) {
  const bool fits = label.body_size <= max_message_size && label.offset <= label.body_size &&
                    body.size() <= label.body_size - label.offset;
  return fits && head.size() <= Transfer::max_head && head.empty() == (label.offset != 0) &&
         body.empty() == (label.body_size == 0) && label.id - label.floor < Label::max_span;
}

}  // namespace

Inflow::Inflow(Hub& hub, std::uint64_t session)
    : hub_(hub), session_(session), identity_(hub.secret().next()) {}

void Inflow::remove(Rail& rail) {
  cpt::unlist<Inflow>(rail);
  last_rail_left_ = hub_.now();
  hub_.timers().arm_by(age_timer_, hub_.now() + hub_.patience());
}

Intake Inflow::receive(Rail& rail, const Label& label, Bytes head, Bytes body) {
  if (!is_well_formed(label, head, body)) return Intake::malformed;

  delivered_.raise_floor(label.floor);
  while (!assemblies_.empty() && delivered_.is_below_floor(assemblies_.front().id)) {
    end_assembly(assemblies_.front(), Status::timed_out);  // its sender has given up
  }
  if (delivered_.contains(label.id)) {
    hub_.dropped_duplicate.add();
    return Intake::taken;
  }
  if (!delivered_.is_within(label.id, Label::max_span)) return Intake::malformed;

  Assembly* assembly = assemblies_.empty() ? nullptr : hub_.assemblies().find({session_, label.id});
  if (assembly != nullptr || body.size() != label.body_size) {
    return assemble(rail, assembly, label, head, body);
  }
  if (!has_room(rail, head)) return refuse();
  delivered_.insert(label.id);
  hub_.recipient().deliver(rail, head, body);
  return Intake::taken;
}

Intake Inflow::assemble(Rail& rail, Assembly* assembly, const Label& label, Bytes head,
                        Bytes body) {
  const auto end = static_cast<std::uint32_t>(label.offset + body.size());
  if (assembly != nullptr) {
    if (label.body_size != assembly->body_size || assembly->arrived.range_count() >= max_ranges) {
      return Intake::malformed;
    }
    if (assembly->arrived.contains(label.offset, end)) {
      hub_.dropped_duplicate.add();
      return Intake::taken;
    }
  }
  // A late head is always let in: it is what frees the pieces that are held for it.
  const bool brings_head =
      !head.empty() && (assembly == nullptr || !assembly->arrived.contains(0, 1));
  const bool takes_room = assembly == nullptr || (!brings_head && assembly->landing.must_hold());
  if (takes_room && !has_room(rail, head)) return refuse();

  if (assembly == nullptr) assembly = &begin_assembly(rail, label);
  if (brings_head) assembly->landing.set_head(head);
  assembly->landing.write(label.offset, body);
  assembly->arrived.insert(label.offset, end);
  assembly->last_progress = hub_.now();
  if (assembly->arrived.contains(0, label.body_size)) {
    delivered_.insert(label.id);
    end_assembly(*assembly, Status::ok);
  }
  return Intake::taken;
}

Assembly& Inflow::begin_assembly(Rail& rail, const Label& label) {
  Assembly& assembly = hub_.assemblies().obtain(
      {session_, label.id}, label, hub_.recipient().open(rail, label.body_size), hub_.memory());
  auto place = assemblies_.end();
  while (place != assemblies_.begin() && comes_before(label.id, std::prev(place)->id)) --place;
  assemblies_.insert(place, assembly);
  hub_.timers().arm_by(age_timer_, hub_.now() + hub_.patience());
  return assembly;
}

void Inflow::end_assembly(Assembly& assembly, Status status) {
  Landing& landing = assembly.landing;
  hub_.assemblies().erase({session_, assembly.id});
  landing.end(status);
}

bool Inflow::has_room(const Rail& rail, Bytes head) const {
  return hub_.recipient().admits(rail) || hub_.recipient().is_answer(head);
}

Intake Inflow::refuse() {
  hub_.pieces_refused.add();
  return Intake::refused;
}

// A stalled transfer cannot be dropped alone: its other pieces would then be confirmed, and its
// sender would think it delivered. So the whole inflow goes.
void Inflow::check_age() {
  if (assemblies_.empty() && !rails_.empty()) return;
  const Time since = assemblies_.empty() ? last_rail_left_ : assemblies_.front().last_progress;
  if (hub_.now() < since + hub_.patience()) {
    hub_.timers().arm(age_timer_, since + hub_.patience());
    return;
  }
  forget();
}

void Inflow::forget() {
  while (!rails_.empty()) rails_.front().disconnect();
  while (!assemblies_.empty()) end_assembly(assemblies_.front(), Status::timed_out);
  hub_.forget_inflow(session_);
}

}  // namespace railyard::bonding
