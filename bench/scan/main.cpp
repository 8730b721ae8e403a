// Prints the disk usage of one tree, scanned on two threads.

#include <iostream>

#include "scan/scheduler.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " PATH\n";
    return 2;
  }
  std::cout << bench::run_scan({.roots = {argv[1]}, .threads = 2}).sum.bytes.disk << '\n';
}
