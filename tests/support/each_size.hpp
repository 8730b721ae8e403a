// Suites whose every test runs on pools of 1, 2, 4 and 16.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>

#include "support/support.hpp"

namespace filch::test {

class each_size : public testing::TestWithParam<std::size_t> {
 protected:
  const std::size_t size = GetParam();
};

}  // namespace filch::test

#define FILCH_ON_EACH_SIZE(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(1U, 2U, 4U, 16U), \
                           testing::PrintToStringParamName())
