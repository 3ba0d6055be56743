# These hooks run the `nexa` on PATH, so installing them compiles nothing.

- id: nexa-fmt
  name: nexa fmt
  description: Format Nexa sources
  entry: nexa fmt
  language: system
  files: \.(nx|nxlib)$

# A source's errors also depend on its included files, environment and cases, so all are checked.
- id: nexa-check
  name: nexa check
  description: Report errors in Nexa sources, without a model or a sandbox
  entry: nexa check
  language: system
  files: \.(nx|nxlib)$|(^|/)nexa\.json$|(^|/)checks/.+\.(jsonl|csv)$
  pass_filenames: false

# Locked code also depends on arbitrary files, such as requirements, so this hook always runs.
- id: nexa-build-locked
  name: nexa build --locked
  description: Test the locked code again, without a model. `args` can name the source
  entry: nexa build --locked
  language: system
  always_run: true
  pass_filenames: false
