version: "2"

run:
  timeout: 30m
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          allow: # the runtime of generated code, and generated code; the next rule keeps both below the core
            - github.com/ddsbus/ddsbus/wrapper/cdr
            - github.com/ddsbus/ddsbus/wrapper/rosmsgs
          deny:
            - pkg: github.com/ddsbus/ddsbus/adapters
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/cmd
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/compat
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/ddsbustest
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/metrics
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/migrate
              desc: internal is below the public packages and the commands
            - pkg: github.com/ddsbus/ddsbus/wrapper
              desc: internal is below the public packages and the commands
        # Within the core, imports go one way. Lowest first:
        # the leaves, wire, shm, netconfig, peer, discovery, sendqueue, receivequeue, participant, bus.
        wire:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/wire, desc: it is a higher layer of the core}]
        shm:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/shm, desc: it is a higher layer of the core}]
        netconfig:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/netconfig, desc: it is a higher layer of the core}]
        peer:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/peer, desc: it is a higher layer of the core}]
        discovery:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig,peer}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/discovery, desc: it is a higher layer of the core}]
        sendqueue:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig,peer,discovery,receivequeue}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/sendqueue, desc: it is a higher layer of the core}]
        receivequeue:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig,peer,discovery,sendqueue}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/receivequeue, desc: it is a higher layer of the core}]
        participant:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig,peer,discovery,sendqueue,receivequeue}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/participant, desc: it is a higher layer of the core}]
        bus:
          list-mode: lax
          files: ["${config-path}/internal/{bufferpool,collection,cyclone,monotime,problem,qos,status,wakeup,wire,shm,netconfig,peer,discovery,sendqueue,receivequeue,participant}/**"]
          deny: [{pkg: github.com/ddsbus/ddsbus/internal/bus, desc: it is a higher layer of the core}]
        generated-code-runtime:
          files: ["${config-path}/wrapper/cdr/**", "${config-path}/wrapper/rosmsgs/**", "!$test"]
          allow:
            - $gostd
            - github.com/ddsbus/ddsbus/internal/bufferpool
            - github.com/ddsbus/ddsbus/internal/keyplan
            - github.com/ddsbus/ddsbus/internal/layout
            - github.com/ddsbus/ddsbus/internal/schema
            - github.com/ddsbus/ddsbus/wrapper/cdr
            - github.com/ddsbus/ddsbus/wrapper/rosmsgs
    gocritic:
      disabled-checks:
        - exitAfterDefer # log.Fatal in a main function is fine
        - ifElseChain
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
    staticcheck:
      checks:
        - all
        - -ST1003 # the legacy API and generated types keep their original spelling
        - -QF1008
    testifylint:
      disable:
        - float-compare # codecs must reproduce floats exactly
        - encoded-compare # and bytes too
        - require-error
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: ^internal/cyclone/
        text: "^dupSubExpr:" # in the pointer checks that cgo adds
      - path: (_test\.go|^examples/)
        linters: [revive]
        text: "^exported:"

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
