// The headers compile after those of common platforms and frameworks, which define these macros.
// Each expands to something that no program can contain. The standard headers come first, because
// some of them use these names too.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <coroutine>
#include <deque>
#include <functional>
#include <future>
#include <iosfwd>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <variant>
#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAKEN = ;

// Qt
#define emit TAKEN
#define foreach(variable, container) TAKEN
#define forever TAKEN
#define signals TAKEN
#define slots TAKEN

// Windows
#define max(a, b) TAKEN
#define min(a, b) TAKEN
#define cdecl TAKEN
#define far TAKEN
#define hyper TAKEN
#define interface TAKEN
#define near TAKEN
#define pascal TAKEN
#define small TAKEN
#define ERROR TAKEN
#define IN TAKEN
#define OUT TAKEN
#define Yield() TAKEN

// X11
#define Above TAKEN
#define Always TAKEN
#define Below TAKEN
#define Bool TAKEN
#define Complex TAKEN
#define False TAKEN
#define None TAKEN
#define Status TAKEN
#define Success TAKEN
#define True TAKEN

// Apple's SDKs and Unreal Engine
#define check(condition) TAKEN
#define ensure(condition) TAKEN
#define nil TAKEN
#define require(condition, label) TAKEN
#define verify(condition) TAKEN

// C's <complex.h>, <termios.h> and <sys/sysmacros.h>, and GCC's GNU dialects
#define B0 TAKEN
#define I TAKEN
#define major(device) TAKEN
#define minor(device) TAKEN
#ifndef linux
#define linux TAKEN
#define unix TAKEN
#endif

// curses
#define border(a, b, c, d, e, f, g, h) TAKEN
#define box(window, vertical, horizontal) TAKEN
#define instr(text) TAKEN
#define refresh() TAKEN
#define scroll(window) TAKEN
#define timeout(delay) TAKEN

// R
#define error(...) TAKEN
#define length(vector) TAKEN
#define warning(...) TAKEN
// NOLINTEND(bugprone-macro-parentheses)

#include "filch/filch.h"
#include "filch/filch.hpp"
