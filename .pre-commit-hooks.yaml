- id: tracemend-hint
  name: tracemend hint
  description: Suggest the issue for a commit that cites none. It never blocks a commit.
  language: python
  entry: sh -c 'tracemend hook "$@" || true' tracemend
  stages: [commit-msg]
  always_run: true
  verbose: true # pre-commit would hide the output of a hook that passes
  minimum_pre_commit_version: "3.2.0"

- id: tracemend-check
  name: tracemend check
  description: Refuse a push whose commits or changed requirements lack their links.
  language: python
  entry: python -P -m tracemend.ci
  stages: [pre-push, manual]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
