# What the conformance suite is expected to fail for 2025-11-25, by reason.
server:
  # These call the suite's fixture tools, such as test_simple_text.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-error
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-simple-text
  - tools-call-with-progress

  # We do not declare the capability `completions`.
  - completion-complete

  # We do not declare the capability `logging`.
  - logging-set-level
  - tools-call-with-logging

  # We do not declare the capability `prompts`.
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-list

  # We do not declare the capability `resources`.
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe
