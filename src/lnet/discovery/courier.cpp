#include "lnet/discovery/courier.hpp"

namespace railyard::lnet {

void Courier::ping(const Way& way, std::function<void(const Answer&)> done) {
  send({.way = way,
        .deadline = client_.now() + way.timeout,
        .memory = std::make_shared<std::vector<std::byte>>(PingBuffer::usual_size),
        .on_answer = std::move(done)});
}

void Courier::push(const Way& way, Responder::Encoded own, std::function<void(Status)> done) {
  send({.way = way,
        .deadline = client_.now() + way.timeout,
        .memory = std::move(own),
        .on_ack = std::move(done)});
}

void Courier::send(Errand errand) {
  Errand& kept = errands_.create(std::move(errand));
  const Way& way = kept.way;
  const std::uint64_t tag = cpt::Pool<Errand>::handle_of(kept);
  const Duration timeout = std::max(kept.deadline - client_.now(), Duration(1));
  const auto submit = [&](const auto& request) {
    client_.rouse();
    if (!client_.send_on(way.rail, request))
      on_completion({.status = Status::cancelled, .tag = tag});
  };
  if (kept.on_answer) {
    submit(Get{way.to, ping_portal, ping_match_bits, *kept.memory, 0, tag, timeout});
  } else {
    submit(Put{.to = way.to,
               .portal = ping_portal,
               .match_bits = ping_match_bits,
               .data = *kept.memory,
               .ack = true,
               .tag = tag,
               .timeout = timeout});
  }
}

void Courier::on_completion(const Event& event) {
  Errand& kept = *errands_.find(event.tag);
  Errand errand = std::move(kept);
  errands_.destroy(kept);
  finish(std::move(errand), event.status, event.length);
}

void Courier::finish(Errand errand, Status status, std::size_t length) {
  if (errand.on_ack) return errand.on_ack(status);
  if (status != Status::ok) return errand.on_answer(tl::unexpected(status));
  auto answer = PingBuffer::decode(Bytes(*errand.memory).first(length));
  if (answer) return errand.on_answer(std::move(*answer));
  if (answer.error().needs <= errand.memory->size())
    return errand.on_answer(tl::unexpected(Status::invalid));
  errand.memory->resize(answer.error().needs);
  send(std::move(errand));
}

}  // namespace railyard::lnet
