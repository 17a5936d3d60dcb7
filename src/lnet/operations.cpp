#include "lnet/operations.hpp"

#include <algorithm>

#include "lnet/engine.hpp"

namespace railyard::lnet {
namespace {

constexpr unsigned partition_bits = 8;
static_assert(max_partitions <= 1 << partition_bits);

}  // namespace

Operation::Operation(Engine& engine, Client& its_client, Lane& its_lane)
    : client(its_client),
      lane(its_lane),
      timer([this, &engine] { engine.operations.fail(*this, Status::timed_out); }) {}

Operation& Operations::begin(Client& client, Lane& lane) {
  Operation& operation = pool_.create(engine_, client, lane);
  client.operations.push_back(operation);
  return operation;
}

Handle Operations::handle_of(Operation& operation) const {
  return {engine_.shared.incarnation << partition_bits | engine_.partition.index(),
          cpt::Pool<Operation>::handle_of(operation)};
}

std::optional<unsigned> Operations::owner_of(const Handle& handle) const {
  const std::uint64_t partition = handle.owner ^ engine_.shared.incarnation << partition_bits;
  if (partition >= engine_.partition.group_size()) return std::nullopt;
  return static_cast<unsigned>(partition);
}

Operation* Operations::find(const Header& answer) {
  if (owner_of(answer.handle) != engine_.partition.index()) return nullptr;
  Operation* operation = pool_.find(answer.handle.object);
  if (operation == nullptr || operation->is_decided || operation->landing != nullptr)
    return nullptr;
  const bool is_reply = answer.type == MessageType::reply;
  const bool fits =
      is_reply == (operation->kind == EventKind::get_done) || (answer.no_match && !is_reply);
  return fits ? operation : nullptr;
}

void Operations::on_request_done(std::uint64_t object, Status status) {
  Operation* operation = pool_.find(object);
  if (operation == nullptr) return;
  operation->source_is_lent = false;
  if (operation->is_decided) return complete_if_free(*operation);
  // An answer that is arriving proves that the request did.
  if (status != Status::ok && operation->landing == nullptr) return fail(*operation, status);
  operation->lane.awaiting_answer.push_back(*operation);
  engine_.partition.timers().arm(operation->timer, operation->deadline);
}

void Operations::answer(Operation& operation, const Header& answer, Status status) {
  operation.landing = nullptr;
  if (!std::exchange(operation.is_decided, true)) {
    operation.status = answer.no_match ? Status::no_match : status;
    operation.length = std::min(answer.length, operation.requested);
  }
  complete_if_free(operation);
}

void Operations::fail(Operation& operation, Status status) {
  if (std::exchange(operation.is_decided, true)) return;
  operation.status = status;
  if (operation.landing != nullptr) return operation.landing->revoke(engine_, status);
  complete_if_free(operation);
}

void Operations::complete_if_free(Operation& operation) {
  if (operation.source_is_lent || operation.landing != nullptr) return;
  if (operation.status != Status::ok) engine_.counters.failed.add();
  operation.client.complete(operation.kind, operation.status, operation.lane.identity().primary(),
                            operation.tag, operation.length, operation.requested);
  pool_.destroy(operation);
}

}  // namespace railyard::lnet
