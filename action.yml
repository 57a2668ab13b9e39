name: tracemend
description: Check that a pull request or a push has its links to issues, requirements and tests.
branding:
  icon: link
  color: blue

inputs:
  arguments:
    description: Options for `tracemend check`, beyond those in tracemend.toml.
    default: ""
  range:
    description: >-
      `auto` for the pull request or the push, `all` for the whole project, or a range such as
      `v1.1..HEAD`.
    default: auto
  sarif:
    description: A file ending in `.sarif` to write the findings to, for code scanning.
    default: ""
  token:
    description: The token that reads the issues and pull requests on GitHub.
    default: ${{ github.token }}
  cache:
    description: >-
      Whether to keep downloads between runs: `auto`, `always` or `never`. In a public repository,
      whose cache any fork can read, `auto` keeps nothing if another tracker was read with a token.
    default: auto
  working-directory:
    description: The folder to run in.
    default: .

outputs:
  passed:
    description: "`true` or `false`. It is empty if the check could not run."
    value: ${{ steps.check.outputs.passed }}
  markdown:
    description: The path of the report in Markdown, for a comment.
    value: ${{ steps.check.outputs.markdown }}

# Values reach the scripts only through `env`, so that none can be run as code. Python's -P keeps
# it from importing the files of the repository that is being checked.
runs:
  using: composite
  steps:
    - name: Find Python
      id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install tracemend
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        environment="$RUNNER_TEMP/tracemend-venv"
        "$PYTHON" -P -m venv "$environment"
        python="$environment/bin/python"
        if [ "$RUNNER_OS" = Windows ]; then python="$environment/Scripts/python.exe"; fi
        "$python" -P -m pip install --quiet --no-compile --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - name: Restore the tracker's snapshot and the cache
      id: restore
      if: inputs.cache != 'never'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tracemend-state
        # A saved cache cannot be changed, so each run saves its own and restores the newest.
        key: tracemend-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: tracemend-${{ runner.os }}-${{ github.job }}-

    - name: Check the links
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        SARIF: ${{ inputs.sarif }}
        GITHUB_TOKEN: ${{ inputs.token }}
        TRACEMEND_ARGUMENTS: ${{ inputs.arguments }}
        TRACEMEND_RANGE: ${{ inputs.range }}
        TRACEMEND_CACHE: ${{ runner.temp }}/tracemend-state/cache
        TRACEMEND_DATA: ${{ runner.temp }}/tracemend-state/data
      run: |
        report="$(mktemp -d "$RUNNER_TEMP/tracemend-report.XXXXXX")/report.md"
        # The log shows titles that anybody can write, and the runner must not obey them.
        resume=$("$PYTHON" -P -c 'import secrets; print(secrets.token_hex(), end="")')
        echo "::stop-commands::$resume"
        status=0
        "$PYTHON" -P -m tracemend.ci --out "$report" ${SARIF:+--out "$SARIF"} 2>&1 || status=$?
        echo "::$resume::"
        if [ -f "$report" ]; then
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          passed=$([ "$status" = 0 ] && echo true || echo false)
          printf 'passed=%s\nmarkdown=%s\n' "$passed" "$report" >> "$GITHUB_OUTPUT"
        else
          echo "tracemend could not check the links. The log says why." >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"

    - name: Save the tracker's snapshot and the cache
      # Also after a failure, so that a download which met a rate limit carries on in the next run.
      if: >-
        always() && steps.restore.outcome == 'success' && (inputs.cache == 'always' ||
        github.event.repository.private || steps.check.outputs.issues-are-public == 'true')
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tracemend-state
        key: ${{ steps.restore.outputs.cache-primary-key }}
