// Which pool a thread belongs to.
#pragma once

#include "filch/detail/task.hpp"

namespace filch::detail {

// The pool that started this thread. Unlike a seat, it lasts through thread-local destructors.
extern constinit thread_local pool_id home_pool;

}  // namespace filch::detail
