// Clean-up for a stack that unwinds.
#pragma once

namespace filch::detail {

// Calls `action` at its end, unless it was dismissed.
template <class Action>
class on_unwind {
 public:
  explicit on_unwind(const Action& action) noexcept : action_(&action) {}
  ~on_unwind() {
    if (action_ != nullptr) (*action_)();
  }
  on_unwind(const on_unwind&) = delete;
  on_unwind& operator=(const on_unwind&) = delete;

  void dismiss() noexcept { action_ = nullptr; }

 private:
  const Action* action_;
};

}  // namespace filch::detail
