// Compresses a file on every core, in bounded memory: gzip INPUT OUTPUT
//
// A gzip file may be any number of members, one after another. So each block becomes a member of
// its own, and only the writing has to keep their order.
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <filch/pipeline.hpp>
#include <filch/pool.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace {

using bytes = std::vector<unsigned char>;
using file = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr std::size_t block_size = std::size_t{512} * 1024;

void check(bool succeeded, const char* path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

file open_file(const char* path, const char* mode) {
  file opened(std::fopen(path, mode), [](std::FILE* stream) { return std::fclose(stream); });
  check(opened != nullptr, path);
  return opened;
}

bytes to_member(bytes block) {
  constexpr int gzip_format = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + gzip_format, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::runtime_error("zlib could not start");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends(&stream, deflateEnd);
  stream.next_in = block.data();
  stream.avail_in = static_cast<uInt>(block.size());
  bytes member(deflateBound(&stream, stream.avail_in));
  stream.next_out = member.data();
  stream.avail_out = static_cast<uInt>(member.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::runtime_error("zlib could not finish");
  member.resize(stream.total_out);
  return member;
}

void compress_file(const char* from, const char* to) {
  const file input = open_file(from, "rb");
  file output = open_file(to, "wbx");  // x: never overwrite

  // The last block is short, perhaps empty, so an empty file too gets a member.
  const auto read = [&]() -> std::optional<bytes> {
    if (std::feof(input.get()) != 0) return std::nullopt;
    bytes block(block_size);
    block.resize(std::fread(block.data(), 1, block.size(), input.get()));
    check(std::ferror(input.get()) == 0, from);
    return block;
  };
  const auto write = [&](const bytes& member) {
    check(std::fwrite(member.data(), 1, member.size(), output.get()) == member.size(), to);
  };

  try {
    // The limit counts blocks that wait for their turn too, so a slow disk cannot fill memory.
    filch::pipeline(4 * filch::default_pool().size(), read,
                    filch::parallel_stage("deflate", to_member),
                    filch::ordered_stage("write", write));
    check(std::fclose(output.release()) == 0, to);
  } catch (...) {
    output.reset();
    std::remove(to);
    throw;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s INPUT OUTPUT\n", argv[0]);
    return 2;
  }
  try {
    compress_file(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gzip: %s\n", error.what());
    return 1;
  }
}
