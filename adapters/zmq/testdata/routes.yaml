# One route of each kind.
framing: multipart
routes:
  - {socket: sub, connect: "tcp://127.0.0.1:5555", topics: ["robot/", "温度"]}
  - socket: pub
    bind: tcp://*:5556
    framing: prefix
    separator: "|"
    topics:
      - robot/pose
      - 010
  - {socket: sub, bind: "ipc:///run/camera", framing: payload, topics: [camera]}
  - {socket: req, connect: "ipc:///run/planner", service: plan}
  - {socket: rep, bind: "ipc:///run/map", service: map, timeout: 1.5s}
