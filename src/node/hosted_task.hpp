// Runs a user's Task inside a poll loop, with an endpoint of its own.
#pragma once

#include <memory>
#include <utility>

#include "lnet/engine.hpp"

namespace railyard::node {

/// Belongs to one partition.
class HostedTask final : public cpt::Poller {
 public:
  HostedTask(lnet::Engine& engine, std::unique_ptr<Task> task, cpt::Pool<HostedTask>& home)
      : task_(std::move(task)), client_(engine), home_(home) {
    engine.partition.add(*this, cpt::Stage::user);
  }

  /// Once the task is done and its memory is free, this destroys the object.
  bool poll() override {
    if (!is_closing_) {
      const Task::State state = task_->run(client_);
      if (state != Task::State::done) return state == Task::State::busy;
      is_closing_ = true;
      client_.close();
    }
    const bool had_events = !client_.poll().empty();
    if (!client_.is_drained()) return had_events;
    home_.destroy(*this);
    return true;
  }

 private:
  std::unique_ptr<Task> task_;
  lnet::Client client_;
  cpt::Pool<HostedTask>& home_;
  bool is_closing_ = false;
};

}  // namespace railyard::node
