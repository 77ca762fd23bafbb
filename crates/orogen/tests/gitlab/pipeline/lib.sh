# Functions for the shell steps of the pipeline's cases.

# commit OPTION...: makes the folder `repository` one, with a pipeline that passes GitLab's schema.
commit() {
  mkdir -p bin && ln -sf "$TOOL" bin/orogen &&
    orogen gitlab pipeline "$@" >repository/.gitlab-ci.yml &&
    check-jsonschema --builtin-schema vendor.gitlab-ci --data-transform gitlab-ci --regex-variant nonunicode repository/.gitlab-ci.yml &&
    git -C repository init -q -b main && git -C repository add -A &&
    git -C repository -c user.name=test -c user.email=test@example.com commit -qm 'Change it'
}

# ci ARGUMENT...: gitlab-ci-local, with each job in a clean folder. Its output is left in `log`.
ci() {
  local name variables=()
  for name in CI_API_V4_URL CI_PROJECT_ID CI_JOB_TOKEN; do
    [[ -z ${!name} ]] || variables+=(--variable "$name=${!name}")
  done
  BASH_ENV='' NO_COLOR=1 gitlab-ci-local "$@" --cwd repository --force-shell-executor --shell-isolation \
    --no-json-schema-validation --no-artifacts-to-source "${variables[@]}" >log 2>&1 || { tail -n 25 log >&2; return 1; }
}

# jobs_are 'NAME WHEN, ...' ARGUMENT...
jobs_are() {
  ci --list-csv "${@:2}" &&
    diff <(echo "$1") <(sed -n '/^name;/,$p' log | tail -n +2 | awk -F';' '{ printf "%s%s %s", gap, $1, $(NF-3); gap = ", " } END { print "" }') >&2
}

PATH=$PWD/bin:$PATH
