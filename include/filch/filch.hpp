// All of filch.
#pragma once

#include "filch/blocking.hpp"
#include "filch/count.hpp"
#include "filch/errors.hpp"
#include "filch/for_each_thread.hpp"
#include "filch/future.hpp"
#include "filch/join.hpp"
#include "filch/loop_options.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"
#include "filch/pool.hpp"
#include "filch/priority.hpp"
#include "filch/task_group.hpp"
#include "filch/work_stealing_deque.hpp"
