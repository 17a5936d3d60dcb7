// An endpoint for an application thread: a pair of rings to a task inside a poll loop.
#pragma once

#include <memory>
#include <utility>

#include "cpt/partition.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::node {

/// The endpoint, and the task that must run on `partition` to serve it.
std::pair<std::unique_ptr<ThreadEndpoint>, std::unique_ptr<Task>> make_thread_endpoint(
    cpt::Partition& partition);

}  // namespace railyard::node
