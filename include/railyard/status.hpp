// How Railyard reports failure: a Status for a message, an Error for everything else.
#pragma once

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace railyard {

/// How an operation ended.
enum class Status : std::uint8_t {
  ok,
  invalid,          ///< The request breaks a limit, or its portal or NID is not one.
  no_route,         ///< This node has no net in common with the peer. Nothing was sent.
  unreachable,      ///< No rail took the message before its deadline. Nothing was sent.
  outcome_unknown,  ///< Sent, but the peer went silent or restarted. It may have arrived, once.
  timed_out,        ///< The rest of the message, or the answer to it, did not come in time.
  no_match,         ///< The peer had no buffer that takes the message.
  cancelled,        ///< The endpoint closed first.
};

/// The enumerator's name, such as "outcome_unknown".
std::string_view to_string(Status status);

/// Why a node did not start, or a file was refused. The message is written for a person.
struct Error {
  std::string message;
};

template <class T = void>
using Result = tl::expected<T, Error>;

}  // namespace railyard
