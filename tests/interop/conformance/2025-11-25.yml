# What the conformance suite is expected to fail for 2025-11-25, by reason.
server:
  # The gateway passes no request of an upstream on to a client.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - tools-call-elicitation
  - tools-call-sampling

  # We do not declare the capability `completions`.
  - completion-complete

  # We do not declare the capability `logging`.
  - logging-set-level
  - tools-call-with-logging

  # We do not declare the capability `resources.subscribe`.
  - resources-subscribe
  - resources-unsubscribe
