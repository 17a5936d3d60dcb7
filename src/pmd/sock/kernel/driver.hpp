// The `socket` driver of one node: socklnd on the kernel's TCP, for all its nets and partitions.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lnet/engine.hpp"
#include "pmd/sock/kernel/subnets.hpp"
#include "railyard/config.hpp"

namespace railyard::sock {

class Driver {
 public:
  /// Starts to listen on every interface of the config's `socket` nets. `host` is all the addresses
  /// that the host has. No loop runs yet.
  static Result<std::shared_ptr<Driver>> open(const Config& config, std::span<const Subnet> host,
                                              unsigned partitions);

  /// Outlives the interfaces that it has made.
  virtual ~Driver() = default;

  /// Called for each NID on each partition's own thread, for one partition after another in order.
  virtual std::unique_ptr<lnet::Interface> attach(const Nid& nid, lnet::Engine& engine) = 0;
};

}  // namespace railyard::sock
