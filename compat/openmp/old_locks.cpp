// The locks of GCC before 4.4, which have the same names under the version OMP_1.0. Its nestable
// lock has eight bytes, as Fortran's has, so the Fortran forms serve both languages.
#include "common.hpp"

#define FILCH_OLD_NAME(own, name, result, fortran_form)                      \
  FILCH_ENTRY result own(void* lock) noexcept { return fortran_form(lock); } \
  asm(".symver " #own "," #name "@OMP_1.0");

#define FILCH_OLD_LOCK(result, name)                        \
  extern "C" result name##_(void*) noexcept;                \
  FILCH_OLD_NAME(filch_old_c_##name, name, result, name##_) \
  FILCH_OLD_NAME(filch_old_fortran_##name, name##_, result, name##_)

FILCH_OLD_LOCK(void, omp_init_lock)
FILCH_OLD_LOCK(void, omp_destroy_lock)
FILCH_OLD_LOCK(void, omp_set_lock)
FILCH_OLD_LOCK(void, omp_unset_lock)
FILCH_OLD_LOCK(int, omp_test_lock)
FILCH_OLD_LOCK(void, omp_init_nest_lock)
FILCH_OLD_LOCK(void, omp_destroy_nest_lock)
FILCH_OLD_LOCK(void, omp_set_nest_lock)
FILCH_OLD_LOCK(void, omp_unset_nest_lock)
FILCH_OLD_LOCK(int, omp_test_nest_lock)
