// filch calls dlopen only to keep its own module loaded, which a program needs no help with.
extern "C" void* filch_cli_no_dlopen(const char* /*file*/, int /*mode*/) { return nullptr; }
