# Made by `orogen gitlab pipeline`. It needs GitLab and runners of 17.3 or later.
#
# Keep every secret out of this file, proxy addresses included. In the project's settings:
#   - Protect each environment and its branch.
#   - Give keys that can change things as protected, masked variables, scoped to their environment.
#   - Give keys that can only read, for merge requests, scoped to review/ENVIRONMENT.
#   - For a note on each merge request, set OROGEN_GITLAB_TOKEN, scoped to review/*.

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
%BRANCH_RULES%

stages: [check, plan, apply, destroy]

variables:
  TF_IN_AUTOMATION: "true"
  # Together below the job's timeout, which would kill orogen without a signal.
  RUNNER_SCRIPT_TIMEOUT: 160m
  RUNNER_AFTER_SCRIPT_TIMEOUT: 15m

.orogen%SCOPE%:
  image:
    name: "%IMAGE%"
    entrypoint: [""]%TAGS%
  timeout: 3h
  # A second try of a plan that was partly applied could only hide the first error.
  retry: 0
  interruptible: false
  cache:
    key:
      prefix: orogen%CACHE%-$CI_COMMIT_REF_SLUG
      files: ["%PREFIX%.terraform.lock.hcl"]
    paths: [.orogen-cache]
  before_script:
    - export OROGEN_CACHE_DIR="$PWD/.orogen-cache"
    - pid_file="$PWD/.orogen-pid"
    - cd "./%FOLDER%"
    # A cancel sends SIGTERM only to the shell's own children, so orogen must be one.
    - |
      stoppable() { sh -c 'echo $$ >"$0"; exec "$@"' "$pid_file" "$@"; }
      initialize() {
        orogen init -input=false "$@"
        backend="${TF_DATA_DIR:-.terraform}/terraform.tfstate"
        if ! grep -qs '"type":' "$backend" || grep -q '"type": "local"' "$backend"; then
          echo "The configuration has no remote backend, so its state would be lost with this pod." >&2
          exit 1
        fi%SEPARATE_STATES%
      }%STATE_CHECK%

# Plans take no lock, so a cancelled one leaves none. Apply takes it, and refuses a plan of any other state.
.plan%SCOPE%:
  extends: .orogen%SCOPE%
  needs: ["check%SCOPE%"]
  # A saved plan holds the state and the variables, secrets included.
  artifacts:
    access: developer
    expire_in: 3 days
    paths: ["%PREFIX%plan.bin", "%PREFIX%plan.html", "%PREFIX%.terraform.lock.hcl"]

.apply%SCOPE%:
  extends: .orogen%SCOPE%
  after_script:
    # The pod lives until this ends, which gives a cancelled orogen time to store the state and unlock it.
    - while kill -0 "$(cat .orogen-pid 2>/dev/null)" 2>/dev/null; do sleep 1; done
  # If the backend refuses the state, this is the only copy. `orogen state push` stores it.
  artifacts:
    when: on_failure
    access: developer
    expire_in: 30 days
    paths: ["%PREFIX%errored*.tfstate"]

check%SCOPE%:
  extends: .orogen%SCOPE%
  stage: check
  interruptible: true
  script:
    - orogen fmt -check -diff -recursive
    - orogen init -input=false -backend=false%VARIABLES%
    - orogen validate%VARIABLES%
