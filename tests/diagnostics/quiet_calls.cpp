// Calls that an optimizing compiler must find nothing to say about.
#include <filch/parallel_copy_if.hpp>
#include <filch/parallel_scan.hpp>
#include <vector>

void scans(std::vector<double>& v, std::vector<double>& out) {
  filch::parallel_inclusive_scan(v, v.begin());
  filch::parallel_exclusive_scan(v, v.begin(), 0.0);
  filch::parallel_copy_if(v, out.begin(), [](double x) { return x > 0; });
}
