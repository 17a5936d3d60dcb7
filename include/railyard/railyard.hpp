// All of Railyard's API. Start with node.hpp, then endpoint.hpp.
#pragma once

#include "railyard/config.hpp"
#include "railyard/endpoint.hpp"
#include "railyard/memory.hpp"
#include "railyard/nid.hpp"
#include "railyard/node.hpp"
#include "railyard/status.hpp"
