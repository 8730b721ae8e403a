target_sources(filch PRIVATE
  platform/usage.cpp
  trace/buffer.cpp
  trace/hooks.cpp
  trace/json.cpp
  trace/mutex.cpp
  trace/profile.cpp
  trace/recorder.cpp
  trace/recording.cpp
  trace/session.cpp
  trace/strands.cpp
  trace/track.cpp
  trace/zone.cpp)
