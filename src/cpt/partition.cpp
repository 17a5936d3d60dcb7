#include "cpt/partition.hpp"

#include "cpt/doorbell.hpp"

namespace railyard::cpt {

std::vector<std::unique_ptr<Partition>> Partition::make_group(unsigned count) {
  std::vector<std::unique_ptr<Partition>> group;
  for (unsigned index = 0; index < count; ++index) {
    group.emplace_back(std::make_unique<Partition>())->index_ = index;
  }
  for (const auto& partition : group) {
    for (const auto& member : group) {
      partition->group_.push_back(member.get());
      partition->inboxes_.push_back(std::make_unique<Mailbox>());
    }
  }
  return group;
}

void Partition::add(Poller& poller, Stage stage) {
  stages_[static_cast<std::size_t>(stage)].push_back(poller);
}

void Partition::wake() {
  if (doorbell_ != nullptr) doorbell_->ring();
}

bool Partition::turn(Time now) {
  now_ = now;
  bool busy = false;
  for (const auto& inbox : inboxes_) busy |= inbox->open_all();
  for (auto& stage : stages_) {
    for (auto next = stage.begin(); next != stage.end();) busy |= (next++)->poll();
  }
  // Timers come after receiving, or a loop that was descheduled would invent losses.
  busy |= timers_.advance(now);
  for (std::size_t stage = stages_.size(); stage-- != 0;) {
    for (Poller& poller : stages_[stage]) busy |= poller.flush();
  }
  if (has_mail_to_send_) busy |= send_mail();
  return busy;
}

bool Partition::send_mail() {
  has_mail_to_send_ = false;
  for (Partition* receiver : group_) {
    Mailbox& mailbox = *receiver->inboxes_[index_];
    if (mailbox.send()) receiver->wake();
    has_mail_to_send_ |= mailbox.has_waiting();
  }
  return true;
}

}  // namespace railyard::cpt
