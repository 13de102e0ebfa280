// A message is one bare struct in the binary protocol, with no envelope or frame.

enum Position {
  OFF = 0
  ON = 1
}

// A position at a time, in nanoseconds since 1970-01-01T00:00:00Z.
struct Reading {
  1: required i64 time
  2: required Position position
}

// What a sensor reports.
struct SensorState {
  1: required string id
  2: required Reading reading
}

// How long a sensor has been in a position, in nanoseconds. The duration is never negative.
struct StateDuration {
  1: required string id
  2: required Reading reading
  3: required i64 duration
}
