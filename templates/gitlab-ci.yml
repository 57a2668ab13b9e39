# A GitLab CI job that runs `tracemend check` on each merge request, and on each push to the default
# branch. Include this file, and set TRACEMEND_SOURCE. docs/guides/ci.md has the details.
#
#   TRACEMEND_SOURCE     What pip installs, such as git+URL@TAG or a wheel. tracemend is not on PyPI.
#   TRACEMEND_ARGUMENTS  Options for `tracemend check`, beyond those in tracemend.toml.
#   TRACEMEND_RANGE      `auto` (the default), `all` for the whole project, or a range.

tracemend:
  stage: test
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
    # GitLab can only keep folders that are inside the project's.
    TRACEMEND_CACHE: $CI_PROJECT_DIR/.tracemend-state/cache
    TRACEMEND_DATA: $CI_PROJECT_DIR/.tracemend-state/data
  cache:
    key: tracemend-$CI_JOB_NAME_SLUG
    paths: [.tracemend-state]
    when: always
  # These replace a project's default scripts, which are meant for another image.
  before_script:
    - python -P -m pip install --quiet --no-compile "${TRACEMEND_SOURCE:?set it to git+URL@TAG}"
  script:
    - python -P -m tracemend.ci --out tracemend.md --out tracemend.xml --out tracemend.sarif
  after_script: []
  artifacts:
    when: always
    expose_as: tracemend report
    paths: [tracemend.md, tracemend.sarif]
    reports:
      junit: tracemend.xml
