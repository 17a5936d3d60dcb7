#include "lnet/discovery/responder.hpp"

#include "lnet/engine.hpp"

namespace railyard::lnet {

Responder::Responder(Engine& engine, Client& client, PingBuffer own)
    : client_(client), own_(std::move(own)) {
  expose_answer();
  for (std::size_t index = 0; index < inbox_count; ++index) expose_inbox(index);
  for (unsigned index = 0; index < engine.partition.group_size(); ++index)
    engine.run_on(index, [](Engine& each) { each.matcher.set_lazy(ping_portal, true); });
}

void Responder::change(PingBuffer own) {
  own.sequence = own_.sequence + 1;
  own_ = std::move(own);
  client_.withdraw(answer_id_);
  expose_answer();
}

// An inbox's tag is its index, and the tags of answers come after those.
void Responder::expose_answer() {
  const std::uint64_t tag = inbox_count + own_.sequence;
  const Encoded& answer = answers_[tag] = std::make_shared<std::vector<std::byte>>(own_.encode());
  answer_id_ = *client_.expose({.portal = ping_portal,
                                .match_bits = ping_match_bits,
                                .memory = *answer,
                                .access = Access::get,
                                .truncate = true,
                                .tag = tag});
}

void Responder::expose_inbox(std::size_t index) {
  std::ignore = client_.expose({.portal = ping_portal,
                                .match_bits = ping_match_bits,
                                .memory = inboxes_[index],
                                .offsets = Offsets::append,
                                .uses = 1,
                                .truncate = true,
                                .tag = index});
}

Bytes Responder::pushed(const Event& written) const {
  return Bytes(inboxes_[written.tag]).first(written.length);
}

void Responder::release(const Event& event) {
  if (!event.unlinked) return;
  if (event.tag < inbox_count) return expose_inbox(event.tag);
  answers_.erase(event.tag);
}

}  // namespace railyard::lnet
