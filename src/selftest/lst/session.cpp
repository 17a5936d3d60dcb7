#include "selftest/lst/session.hpp"

#include <algorithm>

#include "base/nid4.hpp"
#include "selftest/lst/bulk.hpp"

namespace railyard::selftest::lst {
namespace {

// A destination is a NID and a PID, and none crosses the end of a page.
constexpr std::size_t destination_size = 12;
constexpr std::size_t destinations_per_page = page_size / destination_size;

std::size_t offset_of_destination(std::size_t index) {
  return index / destinations_per_page * page_size +
         index % destinations_per_page * destination_size;
}

/// What the console exposes. With `byte_lengths` it forgets the gaps, and cuts a long list short.
std::size_t exposed_list_size(const Message<AddTest>& request) {
  const std::size_t count = request.body.destinations;
  if ((request.features & byte_lengths) != 0) return count * destination_size;
  return (count + destinations_per_page - 1) / destinations_per_page * page_size;
}

/// Nothing if a NID is missing or is not one.
std::optional<std::vector<Nid>> read_destinations(const Message<AddTest>& request, Bytes list) {
  std::vector<Nid> nids;
  for (std::size_t index = 0; index < request.body.destinations; ++index) {
    const std::size_t at = offset_of_destination(index);
    if (at + sizeof(std::uint64_t) > list.size()) return std::nullopt;
    nids.push_back(from_nid4(request.order == ByteOrder::big
                                 ? load<std::uint64_t, ByteOrder::big>(&list[at])
                                 : load<std::uint64_t>(&list[at])));
    if (nids.back().is_any()) return std::nullopt;
  }
  return nids;
}

std::uint64_t length_in_bytes(const Message<AddTest>& request) {
  return std::uint64_t{request.body.length} * ((request.features & byte_lengths) ? 1 : page_size);
}

bool is_well_formed(const Message<AddTest>& request) {
  const AddTest& add = request.body;
  if (!add.session.is_valid() || add.loops == 0 || add.concurrency == 0 ||
      add.concurrency > max_concurrency || add.destinations > max_destinations ||
      (add.test != Service::brw && add.test != Service::ping)) {
    return false;
  }
  if (!add.is_client) return true;
  return add.destinations != 0 &&
         (add.test == Service::ping ||
          is_valid_bulk(add.direction, add.check, length_in_bytes(request)));
}

/// Without its destinations.
TestPlan plan_of(const Message<AddTest>& request) {
  const AddTest& add = request.body;
  TestPlan plan{.service = add.test,
                .features = request.features,
                .loops = add.loops,
                .stop_on_error = add.stop_on_error != 0,
                .concurrency = add.concurrency};
  if (add.is_client && add.test == Service::brw) {
    plan.direction = add.direction;
    plan.check = add.check;
    plan.length = static_cast<std::uint32_t>(length_in_bytes(request));
  }
  return plan;
}

std::uint32_t active_tests(const std::vector<std::shared_ptr<Test>>& batch) {
  return static_cast<std::uint32_t>(std::ranges::count_if(batch, &Test::is_active));
}

}  // namespace

void Sessions::expire(Time now) {
  if (now >= deadline()) end();
}

void Sessions::end() {
  if (!current_) return;
  Batch& zombie = zombies_.emplace_back();
  for (const auto& [id, batch] : current_->batches) {
    for (const auto& test : batch) {
      test->order = Test::Order::abort;
      if (test->is_active()) zombie.push_back(test);
    }
  }
  current_.reset();
  bury_zombies();
}

void Sessions::bury_zombies() {
  std::erase_if(zombies_, [](const Batch& zombie) { return active_tests(zombie) == 0; });
}

Code Sessions::obey(const Message<Debug>& /*request*/, DebugReply& reply,
                    const Context& /*context*/) {
  if (!current_) return Code::no_session;
  reply.timeout_seconds = session_timeout.count();
  reply.batches = static_cast<std::uint32_t>(current_->batches.size());
  reply.name = current_->name;
  return Code::ok;
}

Code Sessions::obey(const Message<MakeSession>& request, MakeSessionReply& reply,
                    const Context& context) {
  const MakeSession& make = request.body;
  if (!make.session.is_valid()) return Code::invalid;
  reply.timeout_seconds = session_timeout.count();
  if (is_current(make.session)) {
    ++current_->holders;
    return Code::ok;
  }
  if (current_ && !make.force) {
    reply.name = current_->name;
    return Code::busy;
  }
  end();
  current_ = Session{make.session, make.name, request.features, context.now};
  current_->name.back() = '\0';
  return Code::ok;
}

Code Sessions::obey(const Message<RemoveSession>& request, Verdict& /*reply*/,
                    const Context& /*context*/) {
  if (!request.body.session.is_valid()) return Code::invalid;
  if (!is_current(request.body.session)) return current_ ? Code::busy : Code::no_session;
  if (--current_->holders == 0) end();
  return Code::ok;
}

bool Sessions::has_room_for(const TestPlan& plan, std::size_t destinations) {
  std::size_t tests = 1;
  std::size_t units = destinations * plan.concurrency;
  std::size_t memory = units * plan.sink_size();
  const auto add = [&](const Batch& batch) {
    tests += batch.size();
    for (const auto& test : batch) {
      units += test->plan.units();
      memory += test->plan.units() * test->plan.sink_size();
    }
  };
  bury_zombies();
  std::ranges::for_each(zombies_, add);
  for (const auto& [id, batch] : current_->batches) add(batch);
  return tests <= max_tests && units <= max_units && memory <= max_read_memory;
}

Code Sessions::admit(const Message<AddTest>& request) {
  const AddTest& add = request.body;
  if (!is_well_formed(request)) return Code::invalid;
  if (!is_current(add.session)) return Code::not_found;
  const auto batch = current_->batches.find(add.batch);
  if (batch != current_->batches.end() && active_tests(batch->second) != 0) return Code::busy;
  return has_room_for(plan_of(request), add.is_client ? add.destinations : 0) ? Code::ok
                                                                              : Code::no_memory;
}

std::size_t Sessions::list_size(const Message<AddTest>& request) {
  const bool is_needed =
      request.body.is_client && is_compatible(request) && admit(request) == Code::ok;
  return is_needed ? exposed_list_size(request) : 0;
}

Code Sessions::obey(const Message<AddTest>& request, Verdict& /*reply*/, const Context& context) {
  if (const Code code = admit(request); code != Code::ok) return code;
  TestPlan plan = plan_of(request);
  if (request.body.is_client) {
    auto destinations = read_destinations(request, context.destinations);
    if (!destinations) return Code::invalid;
    plan.destinations = *std::move(destinations);
  }
  current_->batches[request.body.batch].push_back(std::make_shared<Test>(std::move(plan)));
  return Code::ok;
}

void Sessions::run(const Batch& batch) {
  if (active_tests(batch) != 0) return;
  for (const auto& test : batch) {
    test->arm();
    if (test->is_active()) launch_(test);
  }
}

Code Sessions::obey(const Message<ControlBatch>& request, ControlBatchReply& reply,
                    const Context& /*context*/) {
  const ControlBatch& control = request.body;
  if (!is_current(control.session)) return Code::no_session;
  const auto found = current_->batches.find(control.batch);
  if (found == current_->batches.end()) return Code::not_found;
  const Batch& batch = found->second;

  switch (control.action) {
    case BatchAction::run:
      run(batch);
      return Code::ok;
    case BatchAction::stop:
      for (const auto& test : batch) {
        test->order =
            std::max(test->order.load(), control.force ? Test::Order::abort : Test::Order::finish);
      }
      return Code::ok;
    case BatchAction::query:
      if (control.test_number > batch.size()) return Code::not_found;
      reply.active = control.test_number == 0 ? active_tests(batch)
                                              : batch[control.test_number - 1]->active_units.load();
      return Code::ok;
  }
  return Code::invalid;
}

Code Sessions::obey(const Message<Statistics>& request, StatisticsReply& reply,
                    const Context& context) {
  if (!request.body.session.is_valid()) return Code::invalid;
  if (!is_current(request.body.session)) return Code::no_session;
  bury_zombies();
  SessionCounts& counts = reply.counts;
  counts.running_ms =
      static_cast<std::uint32_t>((context.now - current_->start) / std::chrono::milliseconds(1));
  counts.zombies = static_cast<std::uint32_t>(zombies_.size());
  for (const auto& [id, batch] : current_->batches) {
    if (active_tests(batch) != 0) ++counts.active_batches;
    for (const auto& test : batch) {
      (test->plan.service == Service::brw ? counts.brw_errors : counts.ping_errors) += test->errors;
    }
  }
  return Code::ok;
}

}  // namespace railyard::selftest::lst
