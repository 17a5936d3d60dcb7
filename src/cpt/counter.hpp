// Named counts, each private to one partition.
#pragma once

#include <cstdint>
#include <string_view>

#include "cpt/list.hpp"

namespace railyard::cpt {

class Counter;
using Counters = List<Counter>;

/// Reports add up the counters that share a name. The name of a drop starts with "dropped_".
class Counter : public Link<> {
 public:
  Counter(Counters& all, std::string_view name) : name_(name) { all.push_back(*this); }

  void add(std::uint64_t amount = 1) { value_ += amount; }
  std::uint64_t value() const { return value_; }
  std::string_view name() const { return name_; }

 private:
  std::uint64_t value_ = 0;
  std::string_view name_;
};

}  // namespace railyard::cpt
