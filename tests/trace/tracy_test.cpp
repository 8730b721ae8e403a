// Stands in for Tracy's viewer: connects to the client in this process and reads what filch sent.
// Run it in a network namespace of its own, since the client announces itself.
#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
#include <common/tracy_lz4.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <tracy/Tracy.hpp>
#include <vector>

#include "filch/for_each_thread.hpp"
#include "filch/mutex.hpp"
#include "filch/pool.hpp"
#include "filch/zone.hpp"

namespace {

using tracy::QueueType;

void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", claim);
  std::_Exit(1);
}

void raise_loopback() {
  const int control = socket(AF_INET, SOCK_DGRAM, 0);
  ifreq loopback{};
  std::memcpy(loopback.ifr_name, "lo", 3);
  require(ioctl(control, SIOCGIFFLAGS, &loopback) == 0 && (loopback.ifr_flags & IFF_UP) == 0,
          "the network namespace is a new one");
  loopback.ifr_flags |= IFF_UP;
  require(ioctl(control, SIOCSIFFLAGS, &loopback) == 0, "the loopback comes up");
  close(control);
}

// From version 0.14 on, small times and short texts come in items of their own types.
template <class Type>
Type long_form_of(Type type) {
  if constexpr (requires { Type::ZoneEnd16; }) {
    if (type == Type::ZoneEnd16 || type == Type::ZoneEnd32) return Type::ZoneEnd;
    if (type == Type::SingleStringData8) return Type::SingleStringData;
    if (type == Type::SecondStringData8) return Type::SecondStringData;
  }
  return type;
}

class viewer {
 public:
  viewer() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(8086);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    while (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    put(tracy::HandshakeShibboleth);
    put(tracy::ProtocolVersion);
    require(get<tracy::HandshakeStatus>() == tracy::HandshakeWelcome, "the client answers");
    get<tracy::WelcomeMessage>();
#ifdef TRACY_ON_DEMAND
    get<tracy::OnDemandPayloadMessage>();
#endif
    while (!TracyIsConnected) std::this_thread::yield();
  }

  // It asks for the name of each thread, and for the location of each lock.
  void read_frame() {
    std::string packed(get<tracy::lz4sz_t>(), '\0');
    receive(packed.data(), packed.size());
    std::string frame(tracy::TargetFrameSize, '\0');
    const int size = tracy::LZ4_decompress_safe_usingDict(
        packed.data(), frame.data(), static_cast<int>(packed.size()), tracy::TargetFrameSize,
        history_.data(), static_cast<int>(history_.size()));
    require(size >= 0, "a frame decompresses");
    frame.resize(static_cast<std::size_t>(size));
    history_ += frame;
    for (std::string_view rest = frame; !rest.empty();) read_item(rest);
  }

  [[nodiscard]] bool saw(QueueType type, std::string_view part) {
    return std::ranges::any_of(
        texts_[type], [&](const std::string& text) { return text.find(part) != text.npos; });
  }

  std::map<QueueType, int> counts;
  std::uint32_t lock_line = 0;

 private:
  void read_item(std::string_view& rest) {
    tracy::QueueItem item{};
    const std::size_t size = tracy::QueueDataSize[static_cast<unsigned char>(rest.front())];
    std::memcpy(&item, rest.data(), size);
    rest.remove_prefix(size);
    const QueueType type = long_form_of(item.hdr.type);
    ++counts[type];
    if (type == QueueType::ThreadContext) {
      put(tracy::ServerQueryPacket{tracy::ServerQueryThreadString, item.threadCtx.thread, 0});
    } else if (type == QueueType::LockAnnounce) {
      put(tracy::ServerQueryPacket{tracy::ServerQuerySourceLocation, item.lockAnnounce.lckloc, 0});
    } else if (type == QueueType::SourceLocation) {
      lock_line = item.srcloc.line;
    } else if (type >= QueueType::StringData || type == QueueType::SingleStringData ||
               type == QueueType::SecondStringData) {
      std::uint16_t length = 0;
      const std::size_t width = type == item.hdr.type ? sizeof length : 1;
      std::memcpy(&length, rest.data(), width);
      texts_[type].emplace_back(rest.substr(width, length));
      rest.remove_prefix(width + length);
    }
  }

  void put(const auto& value) const {
    require(send(socket_, &value, sizeof value, 0) == sizeof value, "the client listens");
  }

  void receive(void* into, std::size_t size) const {
    require(recv(socket_, into, size, MSG_WAITALL) == static_cast<ssize_t>(size), "data arrives");
  }

  template <class T>
  T get() const {
    T value{};
    receive(&value, sizeof value);
    return value;
  }

  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string history_;
  std::map<QueueType, std::vector<std::string>> texts_;
};

}  // namespace

int main() {
  raise_loopback();
#ifdef TRACY_ON_DEMAND
  const filch::zone unseen{std::string("before a viewer connects")};
#endif
  viewer seen;
  const std::uint32_t lock_line = __LINE__ + 2;
  {
    filch::mutex lock{std::string("the cache")};
    filch::pool workers{{.threads = 2, .name = "a name too long for the system"}};
    workers.run([&] {
      filch::for_each_thread([&](std::size_t, std::size_t) {
        const filch::zone named{std::string("decoding")};
        const std::lock_guard held(lock);
      });
    });
    require(lock.try_lock(), "the lock is free");
    lock.unlock();
  }

  // Whatever never arrives shows as a hang, which CTest ends.
  while (seen.counts[QueueType::ZoneEnd] < 2 || seen.lock_line == 0 ||
         seen.counts[QueueType::LockTerminate] == 0 ||
         !seen.saw(QueueType::ThreadName, "a name too long for the system-")) {
    seen.read_frame();
  }
  require(seen.counts[QueueType::ZoneBeginAllocSrcLoc] == 2, "each thread has its zone");
  require(seen.saw(QueueType::SourceLocationPayload, "decoding"), "the zone has its name");
  require(seen.saw(QueueType::SourceLocationPayload, __FILE__), "the zone has its file");
  require(seen.saw(QueueType::SingleStringData, "the cache"), "the lock has its name");
  require(seen.lock_line == lock_line, "the lock has its line");
  require(seen.counts[QueueType::LockWait] == 2, "each `lock` begins a wait");
  require(seen.counts[QueueType::LockObtain] == 3, "each hold begins");
  require(seen.counts[QueueType::LockRelease] == 3, "each hold ends");
  std::_Exit(0);  // the client would wait for its viewer to leave
}
