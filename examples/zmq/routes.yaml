routes:
  - {socket: sub, connect: "ipc://thermometer.sock", topics: ["room/"]}
