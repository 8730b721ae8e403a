// The algorithms on standard ranges.
#pragma once

#include "filch/parallel_copy_if.hpp"
#include "filch/parallel_find_if.hpp"
#include "filch/parallel_for_each.hpp"
#include "filch/parallel_scan.hpp"
#include "filch/parallel_sort.hpp"
#include "filch/parallel_transform.hpp"
#include "filch/per_thread.hpp"
